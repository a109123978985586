import react from "@vitejs/plugin-react";
import { defineConfig } from "vitest/config";

export default defineConfig({
  plugins: [react()],
  build: {
    // The server's Content-Security-Policy refuses fonts in `data:` addresses.
    assetsInlineLimit: 0,
    chunkSizeWarningLimit: 700,
    license: { fileName: "licenses.txt" },
  },
  server: { proxy: { "/v1": process.env.MORTISE_SERVER ?? "http://127.0.0.1:7420" } },
  test: { include: ["src/**/*.test.ts"] },
});
