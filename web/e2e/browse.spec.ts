import type { Diagnostic, Drift } from "../src/api/types";
import { button, inspect, link, note, planShop, region, signIn, status, test } from "./fixtures";

const { expect } = test;

test("a wrong token is refused, and a revoked one is signed out", async ({
  page,
  server,
  provoked,
}) => {
  provoked.push(/401/);
  await page.goto("/");
  await page.getByLabel("Token").fill("mortise_wrong");
  await button(page, "Sign in").click();
  await expect(page.getByRole("alert")).toContainText("token");

  const { secret } = await server.call<{ secret: string }>("POST", "tokens", {
    name: "brief",
    role: "deployer",
  });
  await signIn(page, secret);
  await server.call("POST", "tokens/brief/revoke");
  await expect(button(page, "Sign in")).toBeVisible();
});

test("a viewer is offered nothing that changes anything", async ({ page, server }) => {
  await server.deploy("memo", note("first"));
  const plan = await server.call<{ id: string }>("POST", "deployments/memo/plans", {
    goal: "destroy",
  });
  const { secret } = await server.call<{ secret: string }>("POST", "tokens", {
    name: "reader",
    role: "viewer",
  });
  await signIn(page, secret);
  await expect(link(page, "New deployment")).toHaveCount(0);
  await page.getByRole("link", { name: /^memo/ }).click();
  await expect(button(page, "note, value, ready")).toBeVisible();
  await expect(
    button(page, "Destroy").or(link(page, "Update")).or(link(page, "Drift")),
  ).toHaveCount(0);
  await page.goto(`/plans/${plan.id}`);
  await expect(page.getByText("A deployer can approve it")).toBeVisible();
  await expect(page.getByRole("button", { name: "Approve" })).toHaveCount(0);
});

test("what does not exist says so", async ({ page, server, provoked }) => {
  provoked.push(/404.*\/deployments\/nothing/);
  await signIn(page, server.token, "/deployments/nothing");
  await expect(page.getByRole("alert")).toContainText("there is no deployment nothing");
  await page.goto("/nowhere");
  await expect(page.getByText("There is no page at this address")).toBeVisible();
});

test("drift shows as a diff, and leads to a plan that heals it", async ({ page, server }) => {
  await server.deploy("memo", note("first"));
  await signIn(page, server.token, "/deployments/memo/drift");
  await button(page, "Check for drift").click();
  await expect(page.getByText("Nothing could be compared")).toBeVisible();

  // A `value` cannot drift, so this one answer is made up.
  const properties = [{ property: "value", before: "first", after: "altered", effect: null }];
  const resources = [{ resource: "note", type: "value", gone: false, properties }];
  const silent: Diagnostic = {
    severity: "warning",
    code: "unreachable",
    message: "what is on `db` was not read",
    help: null,
    file: null,
    line: null,
    column: null,
    length: null,
    source_line: null,
    detail: null,
  };
  const diagnostics = [silent];
  const json: Drift = { deployment: "memo", compared: 1, not_compared: [], resources, diagnostics };
  await page.route("**/v1/deployments/memo/drift", (route) => route.fulfill({ json }));
  await button(page, "Check for drift").click();
  await expect(page.getByRole("main")).toContainText("−value: first+value: altered");
  await expect(page.getByRole("main")).toContainText("what is on db was not read");
  await button(page, "Heal").click();
  await expect(page.getByRole("heading", { name: "Heal memo" })).toBeVisible();
});

test("hundreds of resources fold into a graph that the keyboard can walk", async ({
  page,
  server,
}) => {
  const resources = {
    base: { type: "value", with: { value: 0 } },
    worker: { type: "value", count: 300, with: { value: "${{ base.value }}" } },
  };
  await server.deploy("fleet", { resources });
  await signIn(page, server.token, "/deployments/fleet");
  await button(page, "base, value, ready").focus();
  await page.keyboard.press("ArrowRight");
  await expect(button(page, "worker[*], value, 300 of 300 ready")).toBeFocused();
  await page.keyboard.press("Enter");
  await page.getByLabel("Find a resource").fill("[299]");
  await button(page, "worker[299]").click();
  await expect(region(page, "Resource")).toContainText("Built onbase");

  await page.getByLabel("Group alike").uncheck();
  await expect(
    page.getByRole("group", { name: "Dependency graph" }).getByRole("button"),
  ).toHaveCount(301);
});

test("a plugin shows its types, its grant and its calls", async ({ page, server }) => {
  await signIn(page, server.token);
  await planShop(page, { greeting: "Welcome" });
  await button(page, "Approve").click();
  await expect(status(page)).toHaveText("ready");
  await link(page, "Plugins").click();
  await page.getByRole("link", { name: /^script/ }).click();
  await expect(region(page, "Plugin")).toContainText(/granted.*run any command/);
  await expect(page.getByRole("term").filter({ hasText: "sudo" })).toContainText("boolean");
  await button(page, "Calls").click();
  await expect(
    region(page, "Calls")
      .getByRole("row", { name: /shop app exec/ })
      .first(),
  ).toBeVisible();
});

test("every page passes axe and fits its screen, wide and light or narrow and dark", async ({
  page,
  server,
}) => {
  await page.goto("/");
  await inspect(page, button(page, "Sign in"));
  await signIn(page, server.token);
  await planShop(page, { greeting: "Welcome" }, "empty");
  await inspect(page, region(page, "Changes"));
  await link(page, "Change inputs").click();
  await inspect(page, page.getByText("No mistakes found"));
  await button(page, "Review the plan").click();
  await button(page, "Approve").click();
  await button(page, "app, script, failed").click();
  await inspect(page, link(page, "Read the log"));
  await link(page, "History").click();
  await inspect(page, region(page, "Revisions"));
  await region(page, "Runs").getByRole("link").click();
  await inspect(page, button(page, "Critical path"));
  await page.goto("/");
  await inspect(page, page.getByRole("link", { name: /^shop/ }));
  await link(page, "New deployment").click();
  await inspect(page, region(page, "Uploaded blueprints"));
  await link(page, "Plugins").click();
  await inspect(page, region(page, "Plugin"));
});
