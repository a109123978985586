import "./shell.css";

import { LogOut, Monitor, Moon, Sun } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import {
  Link,
  NavLink,
  Outlet,
  useLocation,
  useNavigationType,
  NavigationType,
} from "react-router";

import { signOut } from "../api/token";
import { useSession } from "../session/session";
import { Logo } from "./Logo";
import { applyTheme, savedTheme } from "./theme";

export function Shell() {
  const { name, role } = useSession();
  const { pathname } = useLocation();
  const main = useRef<HTMLElement>(null);
  const followed = useNavigationType() === NavigationType.Push;
  const shown = useRef(pathname);

  // A followed link starts the reader at the top of the new page, as a real page load would.
  useEffect(() => {
    if (followed && shown.current !== pathname) {
      scrollTo(0, 0);
      if (!main.current?.contains(document.activeElement))
        main.current?.focus({ preventScroll: true });
    }
    shown.current = pathname;
  }, [pathname, followed]);

  return (
    <>
      <a className="skip button" href="#main">
        Skip to content
      </a>
      <header className="masthead">
        <Link className="brand" to="/">
          <Logo size={26} />
          Mortise
        </Link>
        <nav className="tabs" aria-label="Main">
          <Link to="/" aria-current={pathname.startsWith("/plugins") ? undefined : "page"}>
            Deployments
          </Link>
          <NavLink to="/plugins">Plugins</NavLink>
          <a href="/v1/docs">API</a>
        </nav>
        <span className="who">
          {name} <span className="tag">{role}</span>
        </span>
        <ThemeButton />
        <button className="button icon" aria-label="Sign out" title="Sign out" onClick={signOut}>
          <LogOut />
        </button>
      </header>
      <main className="page" id="main" tabIndex={-1} ref={main}>
        <Outlet />
      </main>
    </>
  );
}

const THEMES = {
  system: { Icon: Monitor, next: "light" },
  light: { Icon: Sun, next: "dark" },
  dark: { Icon: Moon, next: "system" },
} as const;

function ThemeButton() {
  const [theme, setTheme] = useState(savedTheme);
  const { Icon, next } = THEMES[theme];
  const label = `Theme: ${theme}. Change to ${next}`;
  return (
    <button
      className="button icon"
      aria-label={label}
      title={label}
      onClick={() => {
        applyTheme(next);
        setTheme(next);
      }}
    >
      <Icon />
    </button>
  );
}
