import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useSyncExternalStore } from "react";

import { whoami } from "../api/queries";
import { currentToken, watchToken } from "../api/token";
import { Loaded } from "../ui/Loaded";
import { Session } from "./session";
import { SignIn } from "./SignIn";

/** Shows its children to someone with a token, and the sign-in page to anyone else. */
export function Gate({ children }: { children: ReactNode }) {
  const token = useSyncExternalStore(watchToken, currentToken);
  const self = useQuery({ ...whoami(token ?? ""), enabled: token !== null });
  if (token === null) return <SignIn />;
  if (self.data) return <Session value={self.data}>{children}</Session>;
  return (
    <main className="page">
      <Loaded query={self}>{() => null}</Loaded>
    </main>
  );
}
