import { rmSync } from "node:fs";
import { join } from "node:path";

import { button, inspect, link, region, signIn, status, test } from "./fixtures";

const { expect } = test;

test("health is charted, and a policy's decision shows with its evidence", async ({
  page,
  server,
}) => {
  const alive = join(server.home, "alive");
  const scripts = {
    start: { inline: `touch '${alive}'` },
    metrics: { inline: "echo queue=7" },
    actions: { backup: { inline: "echo backed up" } },
  };
  await server.deploy("shop", {
    inputs: { tills: { type: "integer", default: 1 } },
    resources: {
      host: { type: "instance", with: { image: "debian-12" } },
      app: { type: "script", on: "host", with: scripts, ready: { command: `ls '${alive}'` } },
      till: { type: "value", count: "${{ inputs.tills }}", with: { value: 1 } },
    },
    policies: {
      keep_up: { heal: ["app"], every: "1s", threshold: 2 },
      grow: { scale: "tills", min: 1, max: 3 },
    },
  });
  await signIn(page, server.token, "/deployments/shop/health");
  await expect(region(page, "host").getByRole("img", { name: /^cpu, from \d+% to/ })).toBeVisible();
  await expect(region(page, "app").getByRole("img", { name: "queue, from 7 to 7" })).toBeVisible();

  rmSync(alive);
  await expect(region(page, "Decisions")).toContainText(/keep_up acts restart app.*No such file/);
  await expect(region(page, "Policies")).toContainText("1 of 5");
  await inspect(page, region(page, "app").getByText("healthy"));

  await button(page, "Add one").click();
  await expect(region(page, "Changes")).toContainText("till[1]");
  await button(page, "Approve").click();
  await expect(button(page, "till[1], value, ready")).toBeVisible();
  await expect(status(page)).toHaveText("ready");

  await button(page, "app, script, ready").click();
  await button(page, "backup").click();
  await button(page, "Approve").click();
  await link(page, "Run 4").click();
  await expect(page.getByText("backed up")).toBeVisible();
});
