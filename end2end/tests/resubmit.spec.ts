import type { Page } from "@playwright/test";
import { expect, expectAccessible, test, visit } from "../support/fixtures.ts";
import { WAIT_AN_HOUR, after, failOrders, orderIds, orderPage, placeOrder, post } from "../support/orders.ts";

async function openResubmit(page: Page, address: string) {
  await visit(page, address);
  await page.getByRole("button", { name: "Resubmit…" }).click();
  const dialog = page.getByRole("dialog");
  await expect(dialog.getByRole("radio", { name: "The failure" })).toBeChecked();
  await expect(dialog.getByRole("button", { name: "Resubmit" })).toBeEnabled();
  return dialog;
}

test("of two people with the dialog open, the second is told and shown what is true now", async ({ page, millrace, backend, expectedLogs }) => {
  expectedLogs.push(/409/);
  const [run] = await failOrders(millrace, backend, orderIds(1));
  const dialog = await openResubmit(page, orderPage(run));
  await expect(dialog).toContainText("No outside effect is repeated");
  await expect(dialog.getByRole("list", { name: "Repeated on failure" })).toHaveText("Alert operations");

  await millrace.api("POST", `${orderPage(run)}/dismiss`, { note: "Ask the customer first" });
  await millrace.api("POST", `${orderPage(run)}/resubmit`, { from: "failure", note: "They agreed" });
  await millrace.idle();
  await dialog.getByRole("button", { name: "Resubmit" }).click();
  await expect(dialog).toContainText("Something has changed since the preview");
  await expect(dialog).toContainText(/resubmitted already.*They agreed.*Dismissed by.*Ask the customer first/s);
  await expect(dialog.getByRole("list", { name: "Repeated effects" })).toContainText("Book delivery");
  await expect(dialog.getByRole("button", { name: "Resubmit again" })).toBeEnabled();
  await expectAccessible(page);
  expect(backend.accepted("/deliver")).toHaveLength(1);
});

test("a mended loop resumes only its failed item, and says which version did the others", async ({ page, millrace, backend }) => {
  const looping = (path: string) => ({
    Each: { type: "Foreach", foreach: "@triggerBody()", actions: { Send: post(backend.url + path, "@item()") } },
  });
  backend.refuse("c", "/old");
  await millrace.publish("order-intake", looping("/old"));
  const run = await millrace.trigger("order-intake", ["a", "b", "c", "d"]);
  await millrace.idle();
  await millrace.publish("order-intake", looping("/new"));

  const dialog = await openResubmit(page, orderPage(run));
  await dialog.getByRole("combobox", { name: "Version" }).selectOption("latest");
  await expect(dialog).toContainText("3 items stay as version 1 did them");
  await dialog.getByRole("button", { name: "Resubmit" }).click();
  await expect(page.locator(".run-status")).toHaveText("Succeeded");
  expect(backend.accepted("/new")).toEqual(["c"]);
});

test("the dialog lists what a child that starts again would repeat", async ({ page, millrace, backend }) => {
  const refuse = { type: "Response", kind: "Http", inputs: { statusCode: 409 }, ...after("Charge") };
  await millrace.publish("payments", { Charge: post(`${backend.url}/pay`, {}), Refuse: refuse });
  await millrace.publish("order-intake", { Pay: { type: "Workflow", inputs: { host: { workflow: { id: "payments" } } } } });
  const run = await millrace.trigger("order-intake");
  await millrace.idle();
  const dialog = await openResubmit(page, orderPage(run));
  await expect(dialog.getByRole("list", { name: "Repeated effects" })).toHaveText("Pay › Charge in payments");
});

test("a corrected body mends the failed item, and lineage shows the difference", async ({ page, millrace, backend }) => {
  const [run] = await failOrders(millrace, backend, orderIds(1));
  const dialog = await openResubmit(page, orderPage(run));
  await dialog.getByText("Correct the data").click();
  const body = dialog.getByRole("textbox", { name: "Trigger body" });
  const old = await body.inputValue();
  await body.fill(`${old},`);
  await expect(dialog).toContainText("The body is not valid JSON");
  await expect(dialog.getByRole("button", { name: "Resubmit" })).toBeDisabled();

  await body.fill(old.replace("GSK-017", "<b>GSK-018"));
  await expect(dialog.getByRole("list", { name: "Read the old body" })).toContainText("Take payment");
  await expectAccessible(page);
  await dialog.getByRole("button", { name: "Resubmit" }).click();
  await expect(page.locator(".run-status")).toHaveText("Succeeded");
  await page.getByText("admin corrected the data").click();
  await expect(page.getByRole("group", { name: "Corrected body" })).toContainText("/lines/1 GSK-017 <b>GSK-018");
  expect(backend.accepted("/pay")).toHaveLength(1);
  expect(backend.calls.at(-2)?.body).toContain("GSK-018");
});

test("a failed action is given its result", async ({ page, millrace, backend }) => {
  const [run] = await failOrders(millrace, backend, orderIds(1));
  const dialog = await openResubmit(page, orderPage(run));
  await dialog.getByText("Correct the data").click();
  await dialog.getByRole("combobox", { name: "Action to give a result" }).selectOption({ label: "Reserve stock, item 2" });
  await dialog.getByRole("textbox", { name: "Its outputs" }).fill('{"body": "Reserved by phone"}');
  await expect(dialog.getByRole("group", { name: "Result given for Reserve stock" })).toContainText("Reserved by phone");
  await dialog.getByRole("button", { name: "Resubmit" }).click();
  await expect(page.locator(".run-status")).toHaveText("Succeeded");
  expect([backend.accepted("/reserve").length, backend.accepted("/deliver").length]).toEqual([2, 1]);
});

test("the bulk dialog shows effects and refusals, and acts on the runs that it counted", async ({ page, millrace, backend, expectedLogs }) => {
  expectedLogs.push(/409/);
  await failOrders(millrace, backend, orderIds(2));
  await visit(page, "/runs?attention=true");
  await page.getByRole("button", { name: "Select all that match" }).click();
  await page.getByRole("button", { name: "Resubmit…" }).click();
  const dialog = page.getByRole("dialog");
  await dialog.getByRole("radio", { name: "The trigger" }).check();
  await expect(dialog.getByRole("list", { name: "Repeated effects" })).toContainText("Take payment × 2 in order-intake, for 2 runs");
  await millrace.api("PATCH", "/workflows/order-intake", { state: "Disabled" });
  await dialog.getByRole("button", { name: "Resubmit 2 runs" }).click();
  await expect(dialog).toContainText("2 will be refused: The workflow 'order-intake' is disabled.");

  await millrace.api("PATCH", "/workflows/order-intake", { state: "Enabled" });
  await dialog.getByRole("radio", { name: "The safe start" }).check();
  await expect(dialog).toContainText("0 from the trigger, 2 resumed");
  backend.refuse("late");
  await placeOrder(millrace, "late");
  await millrace.idle();
  await dialog.getByRole("button", { name: "Resubmit 2 runs" }).click();
  await expect(dialog).toContainText("Finished: 2 of 2 resubmitted");
});

test("a cancellation shows its author and note, and a second dismissal is told of the first", async ({ page, millrace, backend, expectedLogs }) => {
  expectedLogs.push(/412/);
  const dialog = page.getByRole("dialog");
  await millrace.publish("slow", WAIT_AN_HOUR);
  await visit(page, `/workflows/slow/runs/${await millrace.trigger("slow")}`);
  await page.getByRole("button", { name: "Cancel run…" }).click();
  await dialog.getByRole("textbox", { name: "Note" }).fill("Wrong customer");
  await dialog.getByRole("button", { name: "Cancel run" }).click();
  await expect(page.getByText("Cancelled by admin: Wrong customer")).toBeVisible();

  const [run] = await failOrders(millrace, backend, orderIds(1));
  await visit(page, orderPage(run));
  await page.getByRole("button", { name: "Dismiss…" }).click();
  await millrace.api("POST", `${orderPage(run)}/dismiss`, { note: "First" });
  await dialog.getByRole("button", { name: "Dismiss" }).click();
  await expect(dialog).toContainText("dismissal, by admin, exists already");
});
