import path from "node:path";
import { expect, test, visit } from "../support/fixtures.ts";
import { REPOSITORY } from "../support/millrace.ts";
import { breakGaskets, orderIds, orderPage, placeOrder, publishOrders, WAIT_AN_HOUR } from "../support/orders.ts";

test("the monitor", async ({ page, millrace, backend }) => {
  const save = async (name: string) => {
    await expect(page.locator(".loading, [aria-busy=true]")).toHaveCount(0);
    await page.screenshot({ path: path.join(REPOSITORY, "docs/images", `${name}.png`), animations: "disabled" });
  };
  const lines = ["BRK-220", "BLT-008", "GSK-017", "NUT-310", "GSK-022", "WSH-114"];
  const orders = orderIds(64);
  await publishOrders(millrace, backend, { type: "fixed", count: 2, interval: "PT5S" });
  await millrace.publish("invoice-export", { Format: { type: "Compose", inputs: "@triggerBody()" } });
  await millrace.publish("payment-reminder", WAIT_AN_HOUR);

  for (const order of orders.slice(0, 50)) await placeOrder(millrace, order, lines);
  for (const order of orders.slice(0, 20)) await millrace.trigger("invoice-export", { order });
  await millrace.idle();
  const mend = breakGaskets(backend);
  const failed = [];
  for (const order of orders.slice(50)) failed.push(await placeOrder(millrace, order, lines));
  await millrace.idle();
  mend();
  for (const run of failed.slice(-2)) await millrace.api("POST", `${orderPage(run)}/resubmit`, { from: "failure" });
  await millrace.idle();
  await millrace.trigger("payment-reminder");

  await visit(page, "/?last=1h");
  await expect(page.getByRole("navigation", { name: "Main" })).toContainText("12");
  await save("overview");

  await visit(page, "/runs?last=1h");
  for (const run of failed.slice(-5, -2)) await page.getByLabel(`Select run ${run}`).check();
  await save("runs");

  await visit(page, orderPage(failed[0]));
  await expect(page.getByRole("group", { name: "Outputs" })).toBeVisible();
  await save("run");

  await page.getByRole("button", { name: "Resubmit…" }).click();
  await expect(page.getByRole("list", { name: "Reused" })).toBeVisible();
  await save("resubmit");
});
