import { readFileSync } from "node:fs";

import react from "@vitejs/plugin-react";
import { defineConfig } from "vitest/config";

const dagreLicence = readFileSync(
  new URL("node_modules/@dagrejs/dagre/LICENSE", import.meta.url),
  "utf8",
);

export default defineConfig({
  plugins: [react()],
  build: {
    // The server's Content-Security-Policy refuses fonts in `data:` addresses.
    assetsInlineLimit: 0,
    chunkSizeWarningLimit: 700,
    license: { fileName: "licenses.txt" },
  },
  // `build.license` does not look into workers.
  worker: {
    rolldownOptions: { output: { postBanner: `/*! dagre and graphlib\n${dagreLicence}*/` } },
  },
  server: { proxy: { "/v1": process.env.MORTISE_SERVER ?? "http://127.0.0.1:7420" } },
  test: { include: ["src/**/*.test.ts"] },
});
