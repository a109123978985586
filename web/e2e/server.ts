import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { expect } from "@playwright/test";

/** The real `mortise serve`, with a home of its own. It keeps its port when started again. */
export class Server {
  readonly home = mkdtempSync(join(tmpdir(), "mortise-console-"));
  url = "http://127.0.0.1:0";
  token = "";
  private process?: ChildProcess;

  async start() {
    const { MORTISE_BIN, MORTISE_CACHE, PATH } = process.env;
    if (!MORTISE_BIN) throw new Error("MORTISE_BIN is not set: run scripts/test-console.sh");
    const env = {
      PATH,
      MORTISE_CACHE,
      HOME: this.home,
      MORTISE_HOME: this.home,
      MORTISE_LOG: "warn",
      AWS_EC2_METADATA_DISABLED: "true",
      AWS_ACCESS_KEY_ID: "dummy",
      AWS_SECRET_ACCESS_KEY: "dummy",
    };
    const child = spawn(
      MORTISE_BIN,
      ["serve", "--allow-local", "--listen", new URL(this.url).host],
      { env, stdio: ["ignore", "pipe", "inherit"] },
    );
    this.process = child;
    let printed = "";
    this.url = await new Promise<string>((resolve, reject) => {
      child
        .on("error", reject)
        .on("exit", () => reject(new Error(`the server exited:\n${printed}`)));
      child.stdout.on("data", (chunk) => {
        printed += String(chunk);
        const url = /Listening on (\S+)\n/.exec(printed)?.[1];
        if (url) resolve(url);
      });
    });
    this.token = /mortise_\S+_[0-9a-f]{64}/.exec(printed)?.[0] ?? this.token;
    await expect.poll(async () => (await fetch(`${this.url}/readyz`)).status).toBe(200);

    const served = await (await fetch(this.url)).text();
    if (served !== readFileSync(join(import.meta.dirname, "../dist/index.html"), "utf8")) {
      throw new Error(
        `${MORTISE_BIN} holds another build of the console than web/dist: build it again`,
      );
    }
  }

  async kill() {
    if (this.process?.kill("SIGKILL")) await once(this.process, "exit");
  }

  async remove() {
    await this.kill();
    rmSync(this.home, { recursive: true, force: true, maxRetries: 5 });
  }

  async call<T>(method: string, path: string, body?: string | object): Promise<T> {
    const json = typeof body === "object";
    const headers = {
      Authorization: `Bearer ${this.token}`,
      ...(json && { "Content-Type": "application/json" }),
    };
    const answer = await fetch(`${this.url}/v1/${path}`, {
      method,
      headers,
      body: json ? JSON.stringify(body) : body,
    });
    if (!answer.ok) throw new Error(`${method} ${path}: ${await answer.text()}`);
    return (await answer.json()) as T;
  }

  /** Uploads a blueprint, and gives what a request names it by. */
  async upload(name: string, content: object) {
    const text = JSON.stringify({ mortise: 1, ...content });
    const { version } = await this.call<{ version: number }>(
      "POST",
      `blueprints/${name}/versions`,
      text,
    );
    return { name, version };
  }

  async deploy(name: string, content: object, inputs = {}) {
    await this.call("POST", `deployments/${name}/apply`, {
      blueprint: await this.upload(name, content),
      inputs,
    });
    const status = async () =>
      (await this.call<{ status: string }>("GET", `deployments/${name}`)).status;
    await expect.poll(status, { timeout: 120_000 }).toBe("ready");
  }
}
