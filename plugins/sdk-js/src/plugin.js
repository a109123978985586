/** @import { ResourceType } from "./resource-type.js" */
/** @import { Capabilities } from "./types.js" */
import { Failure } from "./failure.js";

/** A plugin: its types, and what it asks for. */
export class Plugin {
  #types;

  /**
   * @param {object} plugin
   * @param {string} plugin.name
   * @param {string} plugin.version
   * @param {string} [plugin.description]
   * @param {ResourceType[]} plugin.types
   * @param {Capabilities} [plugin.capabilities]
   */
  constructor({ name, version, description = "", types, capabilities = {} }) {
    this.#types = new Map(types.map((type) => [type.name, type]));
    if (this.#types.size < types.length) {
      throw new TypeError(`two types of the plugin \`${name}\` have the same name`);
    }
    const specs = Object.fromEntries(types.map((type) => [type.name, type.spec]));
    this.manifest = { name, version, description, types: specs, capabilities };
  }

  /** @param {string} name */
  typeNamed(name) {
    const type = this.#types.get(name);
    if (type) return type;
    throw new Failure("invalid", `the plugin \`${this.manifest.name}\` has no type \`${name}\``);
  }
}
