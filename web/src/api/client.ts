import createClient from "openapi-fetch";

import type { paths } from "./schema";
import { currentToken, signOut } from "./token";

export const api = createClient<paths>();

api.use({
  onRequest({ request }) {
    const token = currentToken();
    if (token !== null) request.headers.set("Authorization", `Bearer ${token}`);
  },
  onResponse({ response }) {
    if (response.status === 401 && currentToken() !== null) signOut();
  },
});
