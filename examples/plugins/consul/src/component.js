// What `mortise plugin build` makes a component of.

import { exportsOf } from "mortise-sdk/component";
import plugin from "./plugin.js";

export const { lifecycle, preflight, migration } = exportsOf(plugin);
