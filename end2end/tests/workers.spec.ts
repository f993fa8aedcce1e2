import { expect, expectAccessible, expectNoSpill, test, visit } from "../support/fixtures.ts";
import { publishGated, queueUp } from "../support/gates.ts";
import type { Millrace } from "../support/millrace.ts";
import { post } from "../support/orders.ts";

async function workerPath(millrace: Millrace): Promise<string> {
  return (await millrace.api<{ value: [{ id: string }] }>("GET", "/workers")).value[0].id;
}

test("a worker is drained and activated by keyboard", async ({ page, millrace, backend, expectedLogs }) => {
  expectedLogs.push(/400/);
  const dialog = page.getByRole("dialog");
  const row = page.getByRole("table", { name: "Workers" }).locator("tbody tr");
  await millrace.publish("orders", { Book: post(`${backend.url}/book`, {}) });
  const release = backend.hold();
  await millrace.trigger("orders");
  await visit(page, "/");
  await page.getByRole("navigation", { name: "Main" }).getByRole("link", { name: "Workers" }).click();
  await expect(row).toContainText("Active");
  await expect(row.locator("[data-label='Jobs in flight']")).toHaveText("1");
  await expectAccessible(page);

  await row.getByRole("button", { name: /^Drain/ }).press("Enter");
  await expect(dialog).toContainText("This is the last active worker");
  await page.keyboard.type("soon");
  await page.keyboard.press("Enter");
  await expect(dialog.getByRole("alert")).toContainText("not 'soon'");
  await expectAccessible(page);
  await dialog.getByLabel("Time for calls in flight").fill("8h");
  await page.keyboard.press("Enter");
  await expect(row).toContainText("Draining");
  await expect(page.getByText("No worker is active")).toBeVisible();

  release();
  await expect(row).toContainText("Drained");
  await expect(row.getByRole("button", { name: /^Activate/ })).toBeFocused();
  await page.keyboard.press("Enter");
  await expect(row).toContainText("Active");
  await millrace.idle();
  expect(backend.calls).toHaveLength(1);
});

test("heartbeats refresh the workers, and nothing else", async ({ page }) => {
  await page.setViewportSize({ width: 360, height: 740 });
  await visit(page, "/workers");
  const heartbeat = page.locator("[data-label='Last heartbeat'] time");
  const nextHeartbeat = async () => {
    const last = (await heartbeat.getAttribute("datetime")) ?? "";
    await expect(heartbeat).not.toHaveAttribute("datetime", last);
  };
  await expectNoSpill(page);
  await expectAccessible(page);
  await nextHeartbeat();
  await nextHeartbeat();

  const read = new Set<string>();
  page.on("request", (request) => read.add(new URL(request.url()).pathname));
  await nextHeartbeat();
  await nextHeartbeat();
  expect([...read]).toEqual(["/manage/workers"]);
});

test("a drain warns of stateless runs, and the overview tells what it did", async ({ page, millrace, backend }) => {
  const dialog = page.getByRole("dialog");
  const definition = { triggers: { manual: { type: "Request", kind: "Http" } }, actions: { Book: post(`${backend.url}/book`, {}) } };
  await millrace.api("PUT", "/workflows/quotes", { kind: "Stateless", definition });
  await millrace.api("PUT", "/gates/erp", { limit: 2, hosts: ["127.0.0.1"] });
  await publishGated(millrace, backend, "orders", "erp");
  backend.hold();
  const { value } = await millrace.api<{ value: string }>("POST", "/workflows/quotes/triggers/manual/listCallbackUrl");
  const callers = [1, 2].map(() => fetch(value, { method: "POST" }));
  await expect.poll(() => backend.calls).toHaveLength(2);
  await queueUp(millrace, "erp", ["orders"]);

  await visit(page, "/workers");
  await page.getByRole("button", { name: /^Drain/ }).click();
  await expect(dialog).toContainText("It has 2 stateless runs open now");
  await dialog.getByLabel("Time for calls in flight").fill("1ms");
  await page.keyboard.press("Enter");
  await Promise.all(callers);

  await visit(page, "/gates");
  await expect(page.getByRole("region", { name: "Queue" })).toContainText("Set aside");
  await visit(page, "/");
  await expect(page.getByText("No worker is active")).toBeVisible();
  await expect(page.getByText("2 stateless runs cut short by the end of a drain")).toBeVisible();
  await expectAccessible(page);
  await millrace.api("POST", `${await workerPath(millrace)}/activate`);
  await expect(page.getByText("No worker is active")).toBeHidden();
});

test("a drain is refused if a colleague has given the worker an order meanwhile", async ({ page, millrace, expectedLogs }) => {
  expectedLogs.push(/412/);
  const dialog = page.getByRole("dialog");
  await visit(page, "/workers");
  await page.getByRole("button", { name: /^Drain/ }).click();
  await millrace.api("POST", `${await workerPath(millrace)}/drain`, { time: "8h" });
  await dialog.getByRole("button", { name: "Drain" }).click();
  await expect(dialog.getByRole("alert")).toContainText("has changed");
  await expect(dialog).toContainText("It is no longer active");
});
