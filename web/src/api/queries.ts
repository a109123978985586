/** What the console reads from the server, and how long each answer stays good. */

import { keepPreviousData, QueryClient, queryOptions } from "@tanstack/react-query";

import { api } from "./client";
import { ApiError, body } from "./error";
import type { BlueprintRef } from "./types";

export const cache = new QueryClient({
  defaultOptions: {
    // The server is often on loopback, where being "offline" means nothing.
    queries: {
      networkMode: "always",
      retry: (failures, error) => failures < 2 && error instanceof ApiError && error.mayPass,
    },
    mutations: { networkMode: "always" },
  },
});

export const POLL_MS = 3000;

async function everyPage<T>(
  page: (query: { cursor?: string; limit: number }) => Promise<{ items: T[]; next: string | null }>,
) {
  const all: T[] = [];
  let cursor: string | undefined;
  do {
    const { items, next } = await page({ cursor, limit: 1000 });
    all.push(...items);
    cursor = next ?? undefined;
  } while (cursor !== undefined);
  return all;
}

export const whoami = (token: string) =>
  queryOptions({
    queryKey: ["whoami", token],
    queryFn: () => body(api.GET("/v1/whoami")),
    staleTime: Infinity,
  });

export const deployments = queryOptions({
  queryKey: ["deployments"],
  queryFn: () => everyPage((query) => body(api.GET("/v1/deployments", { params: { query } }))),
  refetchInterval: POLL_MS,
});

/** Reads again all that is on show of one deployment. */
export const refreshDeployment = (deployment: string) =>
  cache.invalidateQueries({ queryKey: ["deployment", deployment] });

export const status = (deployment: string) =>
  queryOptions({
    queryKey: ["deployment", deployment, "status"],
    queryFn: () =>
      body(api.GET("/v1/deployments/{deployment}", { params: { path: { deployment } } })),
    // A process that dies writes no event, so only asking shows that its run was interrupted.
    refetchInterval: ({ state }) => state.data?.status === "running" && POLL_MS,
  });

export const history = (deployment: string) =>
  queryOptions({
    queryKey: ["deployment", deployment, "history"],
    queryFn: () =>
      body(api.GET("/v1/deployments/{deployment}/history", { params: { path: { deployment } } })),
  });

/** It is read again after each look. */
export const metrics = (deployment: string, look: string) =>
  queryOptions({
    queryKey: ["metrics", deployment, look],
    queryFn: () =>
      body(api.GET("/v1/deployments/{deployment}/metrics", { params: { path: { deployment } } })),
    placeholderData: keepPreviousData,
    gcTime: 0,
  });

/** Those among its last thousand events, newest first. */
export const decisions = (deployment: string, lastEvent: number) =>
  queryOptions({
    queryKey: ["decisions", deployment, lastEvent],
    queryFn: async () => {
      const query = { after: Math.max(0, lastEvent - 1000), limit: 1000 };
      const events = await body(
        api.GET("/v1/deployments/{deployment}/events", { params: { path: { deployment }, query } }),
      );
      return events.filter((it) => it.kind === "policy_decided").toReversed();
    },
    placeholderData: keepPreviousData,
    gcTime: 0,
  });

/** It may ask a cloud for consoles, so it is read once for each run. */
export const explanation = (deployment: string, run: number) =>
  queryOptions({
    queryKey: ["explanation", deployment, run],
    queryFn: () =>
      body(
        api.GET("/v1/deployments/{deployment}/explanation", {
          params: { path: { deployment }, query: { consoles: true } },
        }),
      ),
    staleTime: Infinity,
  });

export const diagnosticPage = (code: string) =>
  queryOptions({
    queryKey: ["diagnostic", code],
    queryFn: () => body(api.GET("/v1/diagnostics/{code}", { params: { path: { code } } })),
    staleTime: Infinity,
  });

export const run = (deployment: string, run: number) =>
  queryOptions({
    queryKey: ["deployment", deployment, "run", run],
    queryFn: () =>
      body(
        api.GET("/v1/deployments/{deployment}/runs/{run}", {
          params: { path: { deployment, run } },
        }),
      ),
    refetchInterval: ({ state }) => state.data?.status === "running" && POLL_MS,
  });

export const plan = (plan: string) =>
  queryOptions({
    queryKey: ["plan", plan],
    queryFn: () => body(api.GET("/v1/plans/{plan}", { params: { path: { plan } } })),
    staleTime: Infinity,
  });

export const targets = queryOptions({
  queryKey: ["targets"],
  queryFn: () => body(api.GET("/v1/targets")),
});

export const blueprints = queryOptions({
  queryKey: ["blueprints"],
  queryFn: () => everyPage((query) => body(api.GET("/v1/blueprints", { params: { query } }))),
});

export const blueprint = ({ name, version }: BlueprintRef) =>
  queryOptions({
    queryKey: ["blueprint", name, version],
    queryFn: () =>
      body(
        api.GET("/v1/blueprints/{blueprint}/versions/{version}", {
          params: { path: { blueprint: name, version } },
        }),
      ),
    staleTime: Infinity,
  });

export const blueprintFile = ({ name, version }: BlueprintRef, path: string) =>
  queryOptions({
    queryKey: ["blueprint", name, version, path],
    queryFn: async () => {
      const params = { path: { blueprint: name, version }, query: { path } };
      const text = await body<string | undefined>(
        api.GET("/v1/blueprints/{blueprint}/versions/{version}/file", { params, parseAs: "text" }),
      );
      return text ?? "";
    },
    staleTime: Infinity,
  });

export const plugins = queryOptions({
  queryKey: ["plugins"],
  queryFn: () => body(api.GET("/v1/plugins")),
});

export const pluginCalls = (plugin: string) =>
  queryOptions({
    queryKey: ["plugins", plugin, "calls"],
    queryFn: () =>
      body(
        api.GET("/v1/plugins/{plugin}/calls", {
          params: { path: { plugin }, query: { limit: 200 } },
        }),
      ),
    refetchInterval: POLL_MS,
  });
