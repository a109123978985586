// Uses what no template or example does. The end-to-end tests build it and run it.

import {
  Failure,
  Plugin,
  decode,
  done,
  exec,
  files,
  http,
  pending,
  resourceType,
} from "mortise-sdk";

const probe = resourceType({
  name: "probe",
  needs_machine: true,
  config: {
    scripts: { description: "A folder with one script in it.", type: "string", "x-path": true },
    closed: { description: "A URL on which nothing listens.", type: "string" },
  },
  outputs: { said: { type: "string" }, kind: { type: "string" } },

  validate({ config }) {
    const { length } = files.read(files.walk(config.scripts)[0].trim());
    return [
      { severity: "warning", code: "seen", message: `${length} bytes`, property: "/scripts" },
    ];
  },

  create({ config, key, state }) {
    if (state === null) {
      console.log("first", "call");
      return pending("waited", "a moment", { delay: 1 });
    }
    const job = exec.spawn(key, {
      arguments: ["sh", "job.sh"],
      environment: { WORD: state },
      uploads: [{ path: "job.sh", content: files.read(files.walk(config.scripts)[0]) }],
    });
    if (typeof job === "string") return pending(state, "the job", { job: key });
    try {
      http.send("PUT", config.closed, { body: "x".repeat(100_000) });
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      return done(state, { said: decode(job.outputs), kind: error.kind });
    }
    throw new Failure("fatal", "something listens there");
  },
});

const capabilities = { exec: true, hosts: ["127.0.0.1:*"] };
export default new Plugin({ name: "probe", version: "1.0.0", types: [probe], capabilities });
