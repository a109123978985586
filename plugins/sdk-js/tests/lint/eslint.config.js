import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import typescript from "typescript-eslint";

export default defineConfig(js.configs.recommended, typescript.configs.strict, {
  // tsc knows which names are defined.
  rules: { "no-undef": "off", eqeqeq: "error" },
});
