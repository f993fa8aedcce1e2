import { readFile } from "node:fs/promises";
import path from "node:path";
import { expect, test, visit } from "../support/fixtures.ts";
import { REPOSITORY } from "../support/millrace.ts";
import { orderPage } from "../support/orders.ts";

test.use({ project: "examples" });

test("the examples run, and the failed order resumes as their README says", async ({ page, millrace }) => {
  const order = await millrace.trigger("order-intake");
  await millrace.trigger("shipping-quote");
  await millrace.trigger("stock-report");
  await millrace.idle();
  const laterOrder = { body: JSON.stringify({ sku: "GSK-017", quantity: 50, paidAt: new Date() }) };
  await millrace.trigger("payment-reminder");
  expect((await millrace.runs({ attention: "true" })).map((run) => run.name)).toEqual([order]);

  await visit(page, "/");
  await expect(page.getByRole("row", { name: "shipping-quote Stateless 1 0%" })).toBeVisible();
  await expect(page.getByRole("region", { name: "Waiting" })).toContainText("payment-reminder");

  await visit(page, orderPage(order));
  await expect(page.getByRole("heading", { name: "Reserve stock item 2" })).toBeVisible();
  await expect(page.getByRole("group", { name: "Outputs" })).toContainText("GSK-017 is being restocked");
  await page.getByRole("button", { name: "Resubmit…" }).click();
  await expect(page.getByRole("radio", { name: "The failure" })).toBeChecked();
  await expect
    .poll(() => millrace.api("POST", "/workflows/warehouse/runs", laterOrder))
    .toMatchObject({ response: { statusCode: 200 } });
  await page.getByRole("dialog").getByRole("button", { name: "Resubmit" }).click();
  await expect(page.locator(".run-status")).toHaveText("Succeeded");
  expect(await millrace.runs({ workflow: "payments" })).toHaveLength(1);
});

test("the failed order is mended by a corrected body, as the README says", async ({ page, millrace }) => {
  const readme = await readFile(path.join(REPOSITORY, "examples/README.md"), "utf8");
  const order = await millrace.trigger("order-intake", JSON.parse(/```json(.*?)```/s.exec(readme)?.[1] ?? ""));
  await millrace.idle();
  await visit(page, orderPage(order));
  await expect(page.getByRole("group", { name: "Outputs" })).toContainText("more than the warehouse ever has");
  await page.getByRole("button", { name: "Resubmit…" }).click();
  const dialog = page.getByRole("dialog");
  await dialog.getByText("Correct the data").click();
  const body = dialog.getByRole("textbox", { name: "Trigger body" });
  await body.fill((await body.inputValue()).replace("4000", "4"));
  await expect(dialog.getByRole("group", { name: "Corrected body" })).toContainText("/lines/1/quantity 4000 4");
  await expect(dialog).toContainText("No outside effect is repeated");
  await dialog.getByRole("button", { name: "Resubmit" }).click();
  await expect(page.locator(".run-status")).toHaveText("Succeeded");
  expect(await millrace.runs({ workflow: "payments" })).toHaveLength(1);
});

test("the warehouse is paused and resumed as the README says", async ({ page, millrace }) => {
  await visit(page, "/gates");
  await page.getByRole("button", { name: "Pause warehouse" }).click();
  await expect(page.getByText("Paused")).toBeVisible();
  await millrace.trigger("order-intake");
  await expect(page.getByRole("region", { name: "Queue" })).toContainText("3 calls");
  await page.getByRole("button", { name: "Resume warehouse" }).click();
  await expect(page.getByRole("region", { name: "Calls passed" })).toContainText("3 calls, at most 2 at once");
});
