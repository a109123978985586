import { type ReactNode, useEffect } from "react";
import { Link } from "react-router";

export function useTitle(title: string) {
  useEffect(() => {
    document.title = `${title} · Mortise`;
  }, [title]);
}

interface Props {
  title: string;
  /** The pages above this one, as names and addresses. */
  trail?: [string, string][];
  badge?: ReactNode;
  actions?: ReactNode;
  children?: ReactNode;
}

export function PageHeader({ title, trail, badge, actions, children }: Props) {
  useTitle(title);
  return (
    <header className="page-header">
      <div>
        {trail && (
          <nav className="trail" aria-label="Breadcrumb">
            {trail.map(([name, to]) => (
              <Link key={to} to={to}>
                {name}
              </Link>
            ))}
          </nav>
        )}
        <div className="row">
          <h1>{title}</h1>
          {badge}
        </div>
        {children && <div className="facts">{children}</div>}
      </div>
      {actions && <div className="row">{actions}</div>}
    </header>
  );
}
