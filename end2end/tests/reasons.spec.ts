import type { Locator } from "@playwright/test";
import { expect, expectAccessible, expectNoSpill, test, visit } from "../support/fixtures.ts";

const LONG = "The supplier's order line could not be matched to any open purchase order. ".repeat(3) + "x".repeat(150);

test.use({ viewport: { width: 1280, height: 800 } });

/** No part of its text is cut off, by itself or by what it holds. */
async function expectWhole(cell: Locator): Promise<void> {
  const hidden = await cell.evaluate((it) =>
    [it, ...it.querySelectorAll("*")].map((part) => Math.max(part.scrollWidth - part.clientWidth, part.scrollHeight - part.clientHeight)),
  );
  expect(Math.max(...hidden)).toBe(0);
  await expect(cell).toBeInViewport({ ratio: 0.99 });
}

test("a run's reason is read whole", async ({ page, millrace }) => {
  const Stop = { type: "Terminate", inputs: { runStatus: "Failed", runError: { code: "NoMatch", message: LONG } } };
  await millrace.publish("orders", { Stop });
  await millrace.trigger("orders");
  await millrace.idle();
  for (const address of ["/workflows/orders?tab=runs", "/runs"]) {
    await visit(page, address);
    await expect(page.locator("td.reason")).toContainText(LONG);
    await expectWhole(page.locator("td.reason"));
    expect((await page.locator("td.reason").boundingBox())?.width).toBeGreaterThan(600);
  }
  for (const width of [1920, 1000, 390]) {
    await page.setViewportSize({ width, height: 800 });
    await expectWhole(page.locator("td.reason"));
    await expectNoSpill(page);
  }
});

test("refused calls show in the trigger's history, whole, and can be filtered out", async ({ page, millrace }) => {
  const schema = { type: "object", required: ["customerNumber", "deliveryAddress", "orderLines", "requestedDate"] };
  await millrace.publish("orders", {}, { Request: { type: "Request", inputs: { schema }, operationOptions: "EnableSchemaValidation" } });
  await millrace.trigger("orders", Object.fromEntries(schema.required.map((name) => [name, 1])));
  const { value: url } = await millrace.api<{ value: string }>("POST", "/workflows/orders/triggers/Request/listCallbackUrl");
  const call = (body: string) => fetch(url, { method: "POST", headers: { "content-type": "application/json" }, body });
  await visit(page, "/workflows/orders?tab=triggers");
  const reasons = page.locator("td.reason");
  await expect(reasons).toHaveText([/Started run/]);
  await Promise.all(Array.from({ length: 60 }, () => call("{")));
  await call("{}");

  await expect(reasons.first()).toContainText(/^Refused: The body does not match.*requestedDate/);
  await expectWhole(reasons.first());
  expect((await reasons.first().boundingBox())?.width).toBeGreaterThan(600);
  await expect(reasons.nth(20)).toContainText(/not valid JSON.*And 40 earlier calls/);
  await expect(reasons.nth(21)).toContainText("Started run");
  await expectAccessible(page);
  await page.getByLabel("Status", { exact: true }).selectOption("Succeeded");
  await expect(reasons).toHaveText([/Started run/]);
});
