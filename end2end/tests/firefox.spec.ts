import { type Browser, launch } from "puppeteer-core";
import { compose } from "../support/designer.ts";
import { expect, test as base } from "../support/fixtures.ts";
import { onPath } from "../support/programs.ts";

// Playwright drives only its own build of Firefox. Puppeteer drives the system's.
const test = base.extend<{ firefox: Browser }>({
  firefox: async ({}, use) => {
    const executablePath = onPath("firefox", "firefox-esr");
    const firefox = await launch({ browser: "firefox", executablePath, defaultViewport: { width: 1440, height: 840 } });
    await use(firefox);
    await firefox.close();
  },
});

test("in Firefox, an action is added, dragged on the zoomed canvas and published", async ({ firefox, millrace }) => {
  await millrace.publish("orders", { First: compose("one"), Second: compose("two", "First") });
  const page = await firefox.newPage();
  const logs: string[] = [];
  page.on("console", (message) => logs.push(message.text())).on("pageerror", (error) => logs.push(String(error)));
  const labelled = (label: string) => `[aria-label="${label}"]`;
  const middleAndWidth = (element: Element) => {
    const { x, y, width, height } = element.getBoundingClientRect();
    return { x: x + width / 2, y: y + height / 2, width };
  };
  const box = (selector: string) => page.locator(selector).map(middleAndWidth).wait();

  await page.goto(/\S+sign-in\?code=\S+/.exec(millrace.output)?.[0] ?? "");
  await page.locator("body[data-interactive]").wait();
  await page.goto(`${millrace.url}/workflows/orders`);
  await page.locator(labelled("Add an action after Second")).click();
  await page.locator(labelled("Search")).fill("Compose");
  await page.keyboard.press("Enter");
  await page.locator(labelled("Value")).fill("three");

  const card = "[data-action=Compose]";
  const before = await box(card);
  await page.locator(labelled("Zoom out")).click();
  await expect.poll(async () => (await box(card)).width).toBeLessThan(before.width);

  await page.locator(card).hover();
  await page.mouse.down();
  const target = await box(labelled("Add an action between First and Second"));
  await page.mouse.move(target.x, target.y, { steps: 4 });
  await page.mouse.up();
  await page.locator(labelled("Add an action between First and Compose")).wait();

  await page.locator("button::-p-text(Review and publish)").click();
  await page.locator("dialog button.primary").click();
  await page.locator(".page-header ::-p-text(Version 2)").wait();
  const actions = { Compose: compose("three", "First"), Second: compose("two", "Compose") };
  expect(await millrace.api("GET", "/workflows/orders")).toMatchObject({ definition: { actions } });
  expect(logs).toEqual([]);
});
