import { expect, expectAccessible, expectNoSpill, test, visit } from "../support/fixtures.ts";
import { post } from "../support/orders.ts";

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
