/** The bearer token. It lasts as long as the tab, unless the user asks to stay signed in. */

const KEY = "mortise.token";
const listeners = new Set<() => void>();

export const currentToken = () => sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);

export function keepToken(token: string, lasting: boolean) {
  (lasting ? localStorage : sessionStorage).setItem(KEY, token);
  for (const listener of listeners) listener();
}

/** Loads the page afresh, so that nothing which the token could see stays in memory. */
export function signOut() {
  sessionStorage.removeItem(KEY);
  localStorage.removeItem(KEY);
  location.reload();
}

export function watchToken(listener: () => void) {
  listeners.add(listener);
  addEventListener("storage", listener);
  return () => {
    listeners.delete(listener);
    removeEventListener("storage", listener);
  };
}
