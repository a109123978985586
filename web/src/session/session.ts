import { createContext, use } from "react";

import type { Token } from "../api/types";

export const Session = createContext<Token | null>(null);

export function useSession() {
  const token = use(Session);
  if (token === null) throw new Error("this page must be inside the Gate");
  return token;
}

/** Only decides what to offer. The server decides what is allowed. */
export const useMayDeploy = () => useSession().role !== "viewer";
