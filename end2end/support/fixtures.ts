import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { AxeBuilder } from "@axe-core/playwright";
import { test as base, expect, type Page } from "@playwright/test";
import { Backend } from "./backend.ts";
import { ADMIN_TOKEN, Millrace, REPOSITORY } from "./millrace.ts";

export { expect };

interface Fixtures {
  /** A folder to serve with `--project`, relative to the repository. */
  project: string | undefined;
  editable: boolean;
  signedIn: boolean;
  millrace: Millrace;
  backend: Backend;
  /** Anything in the browser's console fails the test, unless the test has added a pattern for it here. */
  expectedLogs: RegExp[];
}

export const test = base.extend<Fixtures>({
  project: [undefined, { option: true }],
  editable: [false, { option: true }],
  signedIn: [true, { option: true }],

  millrace: async ({ project, editable }, use, testInfo) => {
    const data = await mkdtemp(path.join(tmpdir(), "millrace-"));
    const folder = project ? ["--project", path.resolve(REPOSITORY, project)] : [];
    const millrace = new Millrace(["--data", data, ...folder, ...(editable ? ["--editable"] : [])]);
    try {
      await millrace.start();
      await use(millrace);
    } finally {
      await millrace.stop();
      await rm(data, { recursive: true });
    }
    if (testInfo.status !== testInfo.expectedStatus) await testInfo.attach("server", { body: millrace.output });
  },

  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's dependencies from this pattern.
  backend: async ({}, use) => {
    const backend = new Backend();
    await backend.start();
    await use(backend);
    backend.stop();
  },

  baseURL: ({ millrace }, use) => use(millrace.url),

  expectedLogs: async ({ context }, use) => {
    const expected: RegExp[] = [];
    const logs: string[] = [];
    context.on("console", (message) => logs.push(`${message.text()} (${message.location().url})`));
    context.on("weberror", (error) => logs.push(String(error.error())));
    await use(expected);
    const unexpected = logs.filter((log) => !expected.some((pattern) => pattern.test(log)));
    expect(unexpected, "the browser's console").toEqual([]);
  },

  // eslint-disable-next-line @typescript-eslint/no-unused-vars -- Naming a fixture is what turns it on.
  page: async ({ page, signedIn, expectedLogs }, use) => {
    if (signedIn) await page.request.post("/sign-in", { form: { token: ADMIN_TOKEN, next: "/" }, maxRedirects: 0 });
    await use(page);
  },
});

/** Opens an address, or reloads the page, and waits until its controls respond. */
export async function visit(page: Page, address = page.url()): Promise<void> {
  await page.goto(address);
  await page.locator("body[data-interactive]").waitFor({ state: "attached" });
}

/** No serious or critical axe-core finding, in the light theme or the dark. */
export async function expectAccessible(page: Page): Promise<void> {
  for (const colorScheme of ["dark", "light"] as const) {
    await page.emulateMedia({ colorScheme, reducedMotion: "reduce" });
    const { violations } = await new AxeBuilder({ page }).analyze();
    const findings = violations
      .filter(({ impact }) => impact === "serious" || impact === "critical")
      .flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html}\n${node.failureSummary ?? ""}`));
    expect(findings, `axe-core, ${colorScheme} theme`).toEqual([]);
  }
}

/** Nothing makes the page scroll sideways. */
export async function expectNoSpill(page: Page): Promise<void> {
  const overflowing = page.locator("html, main, .navigation, .page-body, .run-side, .panel:has(> .cards)");
  const spill = await overflowing.evaluateAll((all) => all.map((it) => it.scrollWidth - it.clientWidth));
  expect(Math.max(...spill), page.url()).toBe(0);
}
