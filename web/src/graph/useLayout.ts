import { keepPreviousData, useQuery } from "@tanstack/react-query";

import type { Layout, Shape } from "./layout";

/** Lays out off the page's thread, and again only when the shape changes: a state never moves a node. */
export function useLayout(shape: Shape) {
  return useQuery({
    queryKey: ["layout", shape],
    queryFn: ({ signal }) => inWorker(shape, signal),
    placeholderData: keepPreviousData,
    staleTime: Infinity,
    gcTime: 10_000,
  });
}

function inWorker(shape: Shape, signal: AbortSignal) {
  const worker = new Worker(new URL("./layout.worker.ts", import.meta.url), { type: "module" });
  signal.addEventListener("abort", () => worker.terminate());
  return new Promise<Layout>((resolve, reject) => {
    worker.onmessage = ({ data }: MessageEvent<Layout>) => resolve(data);
    worker.onerror = (event) => {
      event.preventDefault();
      reject(new Error("The graph cannot be drawn. The list shows the same resources."));
    };
    worker.postMessage(shape);
  }).finally(() => worker.terminate());
}
