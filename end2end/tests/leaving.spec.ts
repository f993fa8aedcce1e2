// A page that is taken away must stop at once. A panic shows in the console, which fails the test.
import { expect, test, visit } from "../support/fixtures.ts";
import { failOrders, orderPage } from "../support/orders.ts";

test("a lineage link is followed while a loop or an action in it is selected", async ({ page, millrace, backend }) => {
  const [run] = await failOrders(millrace, backend, ["A-1"]);
  await millrace.api("POST", `${orderPage(run)}/resubmit`, { from: "failure" });
  await millrace.idle();
  const status = page.locator(".run-status");
  for (const query of ["action=For_each_line", "action=For_each_line&tab=timeline", "item.For_each_line=3"]) {
    await visit(page, `${orderPage(run)}?${query}`);
    await page.getByRole("group", { name: "Inputs" }).waitFor();
    for (let round = 0; round < 2; round++) {
      await page.getByRole("navigation", { name: "Lineage" }).getByRole("link").click();
      await expect(status).toHaveText("Succeeded");
      await page.locator('[data-action="For_each_line"]').click();
      await page.getByRole("button", { name: "Item 2" }).click();
      await page.getByRole("navigation", { name: "Lineage" }).getByRole("link").click();
      await expect(status).toHaveText("Failed Resubmitted");
      await page.locator('[data-action="For_each_line"]').click();
      await page.getByRole("button", { name: "Item 2" }).waitFor();
    }
  }
});

test("each page is left for each other, with something selected in both", async ({ page, millrace, backend }) => {
  const [first, second] = await failOrders(millrace, backend, ["A-1", "A-2"]);
  await millrace.publish("other", { Note: { type: "Compose", inputs: 1 } });
  for (const name of ["erp", "crm"]) {
    await millrace.api("PUT", `/gates/${name}`, { limit: 1 });
    await millrace.api("POST", `/queues/${name}/messages`, { order: 1 });
  }
  const addresses = [
    "/",
    "/runs?q=A-1",
    `${orderPage(first)}?action=For_each_line`,
    `${orderPage(second)}?action=Reserve_stock&item.For_each_line=3&tab=timeline`,
    `${orderPage(second)}?tab=related`,
    `/workflows/order-intake?action=Reserve_stock&run=${first}`,
    "/workflows/order-intake?tab=runs",
    "/workflows/other?tab=versions",
    "/gates?gate=erp",
    "/gates?gate=crm",
    "/queues?queue=erp",
    "/queues?queue=crm",
  ];
  const follow = async (href: string) => {
    await page.evaluate((href) => {
      const link = document.body.appendChild(Object.assign(document.createElement("a"), { href }));
      link.click();
      link.remove();
    }, href);
    await expect(page).toHaveURL(href);
    await expect(page.locator("main h1")).toBeVisible();
    await expect(page.locator("main .loading")).toHaveCount(0);
    await expect(page).toHaveTitle(`${await page.locator("main h1").innerText()} · Millrace`);
  };
  await visit(page, "/workers");
  for (const [index, from] of addresses.entries()) {
    await follow(from);
    for (const to of addresses.slice(index + 1)) {
      await follow(to);
      await follow(from);
    }
  }
});
