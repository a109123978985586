import "./sign-in.css";

import { useMutation } from "@tanstack/react-query";
import { useState } from "react";

import { api } from "../api/client";
import { body } from "../api/error";
import { keepToken } from "../api/token";
import { Logo } from "../shell/Logo";
import { Failure } from "../ui/Failure";
import { useTitle } from "../ui/PageHeader";

export function SignIn() {
  useTitle("Sign in");
  const [typed, setTyped] = useState("");
  const [lasting, setLasting] = useState(false);
  const signIn = useMutation({
    mutationFn: async (token: string) => {
      if (!/^[!-~]+$/.test(token))
        throw new Error("That is not a token. One starts with `mortise_`.");
      await body(api.GET("/v1/whoami", { headers: { Authorization: `Bearer ${token}` } }));
      keepToken(token, lasting);
    },
  });
  return (
    <main className="sign-in">
      <form
        className="card"
        onSubmit={(event) => {
          event.preventDefault();
          signIn.mutate(typed.trim());
        }}
      >
        <Logo size={44} />
        <h1>Sign in to Mortise</h1>
        <div className="field">
          <label htmlFor="token">Token</label>
          <input
            id="token"
            type="password"
            autoComplete="current-password"
            autoFocus
            required
            aria-describedby="token-hint"
            value={typed}
            onChange={(event) => setTyped(event.target.value)}
          />
          <p className="hint" id="token-hint">
            The server printed one at its first start. <code>mortise token create</code> makes
            another.
          </p>
        </div>
        <label className="check">
          <input
            type="checkbox"
            checked={lasting}
            onChange={(event) => setLasting(event.target.checked)}
          />
          Stay signed in on this browser
        </label>
        <Failure error={signIn.error} />
        <button className="button primary" disabled={signIn.isPending}>
          Sign in
        </button>
      </form>
    </main>
  );
}
