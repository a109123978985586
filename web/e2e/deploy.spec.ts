import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { button, link, note, planShop, region, signIn, status, test } from "./fixtures";

const { expect } = test;
const HTML = "<img src=x onerror=alert(1)><b>hello</b>";

test("a blueprint goes from upload through a failure and its log to destroy", async ({
  page,
  server,
}) => {
  const gate = join(server.home, "gate");
  await signIn(page, server.token);
  await expect(page.getByText("Nothing is deployed yet")).toBeVisible();

  await planShop(page, { greeting: "Welcome", tills: "2", password: "hunter2-hunter2", gate });
  await expect(page.getByText("4 to create")).toBeVisible();
  await expect(region(page, "Changes")).toContainText("GREETING: Welcome");
  await button(page, "Approve").click();

  await expect(button(page, "host, instance, ready")).toBeVisible();
  await expect(button(page, "app, script, working")).toBeVisible();
  await expect(button(page, "till[1], value, pending")).toBeVisible();
  writeFileSync(gate, "");
  await expect(button(page, "till[1], value, ready")).toBeVisible();
  await expect(status(page)).toHaveText("ready");

  await expect(region(page, "Outputs")).toContainText("Welcome");
  await expect(region(page, "Outputs")).not.toContainText("hunter2");
  await button(page, "Reveal secrets").click();
  await expect(region(page, "Outputs")).toContainText("hunter2-hunter2");

  await link(page, "Run 1").click();
  await expect(region(page, "Timeline")).toContainText(/host → app → till\[[01]\]/);
  await link(page, "shop").click();

  await link(page, "Update").click();
  await button(page, "shop").click();
  await expect(page.getByLabel("greeting")).toHaveValue("Welcome");
  await expect(page.getByText("The present value cannot be read back")).toBeVisible();
  await page.getByLabel("stock").selectOption("empty");
  await button(page, "Review the plan").click();
  await expect(region(page, "Changes")).toContainText(/−\s+STOCK: full\+\s+STOCK: empty/);
  await button(page, "Approve").click();

  await expect(button(page, "app, script, failed")).toBeVisible();
  const why = region(page, "Why it failed");
  await expect(why).toContainText("the shelves are bare");
  await expect(why).toContainText("Next: mortise resume shop");
  await why.getByText("What was tried").click();
  await expect(why.getByText("stop: done")).toBeVisible();
  await why.getByText("What this code means").click();
  await expect(why).toContainText("The step failed for good");
  await link(page, "Read the log").click();
  await expect(page.getByRole("log", { name: "Log of start" })).toContainText(
    "the shelves are bare: Welcome",
  );
  await link(page, "shop").click();

  await button(page, "Destroy").click();
  await expect(page.getByText("4 to delete")).toBeVisible();
  await button(page, "Approve and destroy").click();
  await expect(status(page)).toHaveText("destroyed");
  await expect(page.getByText("Everything has been destroyed")).toBeVisible();
});

test("HTML in a name, an output or a log line shows as text", async ({ page, server }) => {
  const asText = async (within = page.getByRole("main")) => {
    await expect(within).toContainText(HTML);
    await expect(page.locator("img, b")).toHaveCount(0);
  };
  await signIn(page, server.token);
  await planShop(page, { greeting: HTML });
  await asText(region(page, "Changes"));
  await button(page, "Approve").click();
  await asText(region(page, "Outputs"));
  await page.goto("/deployments/shop/runs/1?resource=app");
  await region(page, "Step log")
    .getByRole("button", { name: /create/ })
    .click();
  await asText(page.getByRole("log"));

  await server.deploy("named", {
    resources: { sign: { type: "value", for_each: [HTML], with: { value: 1 } } },
  });
  await page.goto("/deployments/named");
  await page.getByRole("button", { name: HTML }).click();
  await asText(region(page, "Resource").getByRole("heading"));
  await link(page, "Logs").click();
  await asText(region(page, "Timeline"));
});

test("mistakes show on their source lines and under their fields", async ({ page, server }) => {
  const file = (type: string) => ({
    name: "typo.yaml",
    mimeType: "text/yaml",
    buffer: Buffer.from(
      `mortise: 1\ninputs:\n  n: { type: integer, max: 3, default: 1 }\nresources:\n  a:\n    type: ${type}\n    with: { value: 1 }\n`,
    ),
  });
  await signIn(page, server.token, "/new");
  await page.getByLabel("Choose a file").setInputFiles(file("valeu"));
  const line = page.locator('[data-line="6"]');
  await expect(line.locator("mark")).toHaveText("valeu");
  await expect(line).toContainText("did you mean value");
  await expect(button(page, "Review the plan")).toBeDisabled();

  const field = page.getByLabel("n", { exact: true });
  await field.fill("9");
  await page.getByLabel("Choose a file").setInputFiles(file("value"));
  await expect(line).toHaveText(/type: value$/);
  await expect(field).toHaveAttribute("aria-invalid", "true");
  await field.fill("3");
  await button(page, "Review the plan").click();
  await link(page, "Change inputs").click();
  await expect(field).toHaveValue("3");
});

test("an archive is unpacked, and one that is broken is refused with the reason", async ({
  page,
  server,
  provoked,
}) => {
  provoked.push(/422.*\/versions/);
  const buffer = execFileSync("tar", [
    "-czf",
    "-",
    "-C",
    join(import.meta.dirname, "blueprints"),
    "shop",
  ]);
  const file = { name: "shop.tar.gz", mimeType: "application/gzip", buffer };
  await signIn(page, server.token, "/new");
  await page
    .getByLabel("Choose a file")
    .setInputFiles({ ...file, buffer: buffer.subarray(0, 100) });
  await expect(page.getByRole("alert")).toContainText("archive");
  await page.getByLabel("Choose a file").setInputFiles(file);
  await region(page, "Source").getByLabel("File").selectOption("install.sh");
  await expect(region(page, "Source")).toContainText("painting the sign");
});

test("a stale plan is refused and can be made again", async ({ page, server, provoked }) => {
  provoked.push(/409.*\/approve/);
  await server.deploy("memo", note("first"));
  await server.deploy("memo", note("second"));
  await signIn(page, server.token, "/deployments/memo/history");
  await button(page, "Roll back to 1").click();
  await expect(region(page, "Changes")).toContainText("value: second");

  await server.deploy("memo", note("third"));
  await button(page, "Approve").click();
  await expect(page.getByText("This plan is stale")).toBeVisible();
  await expect(button(page, "Approve")).toHaveCount(0);
  await button(page, "Plan again").click();
  await expect(region(page, "Changes")).toContainText("value: third");
  await button(page, "Approve").click();
  await expect(region(page, "Outputs")).toContainText("first");
});

test("a cancelled run can be resumed", async ({ page, server }) => {
  const gate = join(server.home, "gate");
  await signIn(page, server.token);
  await planShop(page, { greeting: "Welcome", gate });
  await button(page, "Approve").click();
  await link(page, "Follow the logs").click();
  await expect(page.getByRole("log")).toContainText("waiting at the gate");
  await button(page, "Cancel run").click();
  await link(page, "shop").click();
  await expect(status(page)).toHaveText("cancelled");
  writeFileSync(gate, "");
  await button(page, "Resume").click();
  await button(page, "Approve").click();
  await expect(status(page)).toHaveText("ready");
});

test("the page catches up after the server is killed and started again", async ({
  page,
  server,
  provoked,
}) => {
  provoked.push(/net::ERR_/);
  const gate = join(server.home, "gate");
  await signIn(page, server.token);
  await planShop(page, { greeting: "Welcome", gate });
  await button(page, "Approve").click();
  await expect(button(page, "app, script, working")).toBeVisible();
  await server.kill();
  await expect(page.getByText("Reconnecting to the server")).toBeVisible();
  writeFileSync(gate, "");
  await server.start();
  await expect(status(page)).toHaveText("ready");
  await expect(page.getByText("Reconnecting to the server")).toHaveCount(0);
});
