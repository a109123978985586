// The type `file`.

/** @import { Command } from "mortise-sdk" */
import { Failure, Plugin, decode, done, encode, exec, resourceType } from "mortise-sdk";
import project from "../package.json" with { type: "json" };

const file = resourceType({
  name: "file",
  description: "A text file on a machine.",
  config: {
    path: {
      description: "Where it goes. A relative path starts in the resource's own folder.",
      type: "string",
      minLength: 1,
      "x-effect": "replace",
    },
    content: { description: "What it holds.", type: "string", "x-alters": [] },
  },
  outputs: {
    location: { description: "Its absolute path.", type: "string" },
  },
  needs_machine: true,
  delete_first: true,
  examples: [
    { path: "motd.txt", content: "Hello\n" },
    { path: "motd.txt", content: "Goodbye\n" },
  ],

  create: ({ config }) => write(config.path, config.content),
  update: ({ config }) => write(config.path, config.content),

  delete({ config }) {
    shell('rm -f -- "$1"', config.path);
    return done();
  },

  read({ config }) {
    const script = '[ ! -f "$1" ] || { cat -- "$1" && realpath -- "$1" >"$MORTISE_OUTPUTS"; }';
    const exit = shell(script, config.path);
    const [location, content] = [decode(exit.outputs).trimEnd(), decode(exit.stdout)];
    if (!location) return null;
    const drift = content === config.content ? {} : { content };
    return { state: null, outputs: { location }, config: drift };
  },
});

/**
 * Writing twice leaves the same file, so this may be cut off and called again.
 * @param {string} path
 * @param {string} content
 */
function write(path, content) {
  const script = 'cat .content >"$1" && realpath -- "$1" >"$MORTISE_OUTPUTS"';
  const exit = shell(script, path, [{ path: ".content", content: encode(content) }]);
  return done(null, { location: decode(exit.outputs).trimEnd() });
}

/**
 * The path is an argument, so the shell never reads it as code.
 * @param {string} script
 * @param {string} path
 * @param {Command["uploads"]} [uploads]
 */
function shell(script, path, uploads) {
  const exit = exec.run({ arguments: ["sh", "-c", script, "sh", path], uploads });
  if (exit.status === 0) return exit;
  throw new Failure("fatal", `the machine refused \`${path}\``, {
    detail: decode(exit.stderr),
    hint: "its folder must exist, and the login must be allowed to write there",
    property: "/path",
  });
}

export default new Plugin({
  name: project.name,
  version: project.version,
  description: project.description,
  types: [file],
  capabilities: { exec: true, exec_while_planning: true },
});
