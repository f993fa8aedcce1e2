import { expect, expectAccessible, test, visit } from "../support/fixtures.ts";
import { failOrders, orderIds, orderPage } from "../support/orders.ts";

test("an operator puts right 400 failed runs, and nothing is sent twice", async ({ page, millrace, backend }) => {
  test.slow();
  const orders = orderIds(400);
  const [first, second] = await failOrders(millrace, backend, orders);
  await millrace.api("POST", `${orderPage(first)}/resubmit`, { from: "failure" });
  await millrace.api("POST", `${orderPage(second)}/dismiss`, { note: "The customer cancelled" });
  const dialog = page.getByRole("dialog");

  await test.step("the overview says what failed, why, and how much is left", async () => {
    await visit(page, "/");
    const group = page.getByRole("region", { name: "Failures" }).getByRole("row", { name: /Reserve stock/ });
    await expect(group).toContainText("ServiceUnavailable");
    await expect(group.getByRole("cell", { name: "400", exact: true })).toBeVisible();
    await expect(page.getByRole("navigation", { name: "Main" })).toContainText("398");
    await expectAccessible(page);
    await group.getByRole("link", { name: "398 runs" }).click();
  });

  await test.step("one of the runs shows the back end's reply", async () => {
    await page.getByRole("row", { name: /A-10400/ }).getByRole("link", { name: "…" }).click();
    await expect(page.getByRole("heading", { name: "Reserve stock item 2" })).toBeVisible();
    await expect(page.getByRole("group", { name: "Outputs" })).toContainText("The service is restarting");
    await page.goBack();
  });

  await test.step("all of them are resumed at once, with a double click", async () => {
    await page.getByRole("button", { name: "Select all that match" }).click();
    await page.getByRole("button", { name: "Resubmit…" }).click();
    await expect(dialog.getByRole("radio", { name: "The safe start" })).toBeChecked();
    await expect(dialog).toContainText("0 from the trigger, 398 resumed");
    await expect(dialog).toContainText("398 runs will be resubmitted");
    await expectAccessible(page);
    await dialog.getByRole("button", { name: "Resubmit 398 runs" }).dblclick();
    await expect(dialog).toContainText("Finished: 398 of 398 resubmitted", { timeout: 180_000 });
    await expectAccessible(page);
    await dialog.getByRole("button", { name: "Done" }).click();
  });

  await millrace.idle();
  await page.getByRole("link", { name: "Overview" }).click();
  await page.getByRole("link", { name: "Needs attention 0" }).click();
  await expect(page.getByText("Nothing needs attention")).toBeVisible();

  const bodies = (ids: string[], sku?: string) => ids.map((order) => JSON.stringify({ order, sku }));
  const completed = orders.filter((order) => order !== orders[1]);
  const reserved = [...bodies(orders, "BRK-220"), ...bodies(orders, "BLT-008"), ...bodies(completed, "GSK-017")];
  expect(backend.accepted("/pay")).toEqual(bodies(orders));
  expect(backend.accepted("/reserve")).toEqual(reserved.sort());
  expect(backend.accepted("/deliver")).toEqual(bodies(completed));
  expect(backend.calls.filter((call) => call.status === 503)).toHaveLength(400);
});
