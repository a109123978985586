import { join } from "node:path";

import { AxeBuilder } from "@axe-core/playwright";
import { test as base, expect, type Locator, type Page } from "@playwright/test";

import { Server } from "./server";

interface Fixtures {
  server: Server;
  /** The browser's complaints that a test provokes. Any other fails it. */
  provoked: RegExp[];
}

export const test = base.extend<Fixtures>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern
  server: async ({}, use) => {
    const server = new Server();
    try {
      await server.start();
      await use(server);
    } finally {
      await server.remove();
    }
  },
  baseURL: ({ server }, use) => use(server.url),
  provoked: [
    async ({ page, server }, use) => {
      const complaints: string[] = [];
      const provoked: RegExp[] = [];
      page.on("console", (message) => {
        if (message.type() === "error")
          complaints.push(`${message.text()} ${message.location().url}`);
      });
      page.on("pageerror", (error) => complaints.push(String(error)));
      await page.context().route(
        (url) => url.origin !== server.url,
        (route) => {
          complaints.push(`a request to another origin: ${route.request().url()}`);
          return route.abort();
        },
      );
      await use(provoked);
      expect(complaints.filter((text) => !provoked.some((it) => it.test(text)))).toEqual([]);
    },
    { auto: true },
  ],
});

export async function signIn(page: Page, token: string, path = "/") {
  await page.goto(path);
  await page.getByLabel("Token").fill(token);
  await button(page, "Sign in").click();
  await expect(button(page, "Sign out")).toBeVisible();
}

export const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
export const link = (page: Page, name: string) => page.getByRole("link", { name, exact: true });
export const region = (page: Page, name: string) => page.getByRole("region", { name, exact: true });
export const status = (page: Page) => page.getByRole("status", { name: "Status" });

/** With axe and for its width, wide and light, and narrow and dark. */
export async function inspect(page: Page, ready: Locator) {
  await expect(ready).toBeVisible();
  for (const [width, colorScheme] of [
    [375, "dark"],
    [1360, "light"],
  ] as const) {
    await page.setViewportSize({ width, height: 900 });
    await page.emulateMedia({ colorScheme, reducedMotion: "reduce" });
    const { violations } = await new AxeBuilder({ page })
      .withTags(["wcag2a", "wcag2aa", "wcag21aa"])
      .analyze();
    const found = violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
    expect.soft(found, `${page.url()} in ${colorScheme}`).toEqual([]);
    expect
      .soft(await page.evaluate(() => document.documentElement.scrollWidth), page.url())
      .toBeLessThanOrEqual(width);
  }
}

/** Fills the form for the `shop` blueprint, and stops at its plan. */
export async function planShop(page: Page, inputs: Record<string, string>, stock = "full") {
  await link(page, "New deployment").click();
  await page
    .getByLabel("Choose a folder")
    .setInputFiles(join(import.meta.dirname, "blueprints/shop"));
  for (const [name, value] of Object.entries(inputs))
    await page.getByLabel(name, { exact: true }).fill(value);
  await page.getByLabel("stock").selectOption(stock);
  await button(page, "Review the plan").click();
  await expect(button(page, "Approve")).toBeVisible();
}

export const note = (text: string) => ({
  resources: { note: { type: "value", with: { value: text } } },
  outputs: { note: "${{ note.value }}" },
});
