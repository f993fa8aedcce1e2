import { readFile } from "node:fs/promises";
import { expect, expectAccessible, test, visit } from "../support/fixtures.ts";
import {
  after,
  breakGaskets,
  failOrders,
  orderPage,
  placeOrder,
  post,
  publishOrders,
  WAIT_AN_HOUR,
} from "../support/orders.ts";

test("a run opens at its failure, and the address keeps the action and item", async ({ page, millrace, backend }) => {
  const [run] = await failOrders(millrace, backend, ["A-1"], ["BRK-1", "GSK-2", "BRK-3", "GSK-4"]);
  const inputs = page.getByRole("group", { name: "Inputs" });
  await visit(page, orderPage(run));
  await expect(page.getByRole("heading", { name: "Reserve stock item 2" })).toBeVisible();
  await expect(page.locator('[data-action="For_each_line"]')).toContainText("4 items · 2 failed");
  await expect(page.getByRole("region", { name: "This run" })).toContainText("it is resubmitted or dismissed");
  await expect(inputs).toContainText("GSK-2");
  await expectAccessible(page);

  await page.getByRole("button", { name: "Next failed" }).click();
  await expect(inputs).toContainText("GSK-4");
  await page.getByRole("button", { name: "Previous item" }).click();
  await expect(inputs).toContainText("BRK-3");
  await visit(page);
  await expect(inputs).toContainText("BRK-3");

  await page.getByRole("link", { name: "Timeline" }).click();
  await page.getByRole("button", { name: "For each line" }).click();
  await page.getByLabel("Status of the items").selectOption("Failed");
  await expect(page.getByRole("region", { name: "Items" }).getByRole("button")).toHaveText([/Item 2/, /Item 4/]);
  await expectAccessible(page);

  await page.getByRole("link", { name: "Trigger message" }).click();
  await expect(page.getByRole("group", { name: "Trigger message" })).toContainText('id: "A-1"');
});

test("the resubmit dialog previews each choice, and lineage leads both ways", async ({ page, millrace, backend }) => {
  const [run] = await failOrders(millrace, backend, ["A-1"]);
  await millrace.publish("order-intake", { Apologise: { type: "Compose", inputs: "Sorry" } }, {
    Order_received: { type: "Request", kind: "Http" },
  });
  await publishOrders(millrace, backend, { type: "fixed", count: 1, interval: "PT5S" });
  const dialog = page.getByRole("dialog");
  await visit(page, orderPage(run));
  await page.getByRole("button", { name: "Resubmit…" }).click();
  await expect(dialog.getByRole("radio", { name: "The failure" })).toBeChecked();
  await expect(dialog.getByRole("list", { name: "Reused" })).toContainText("Take payment");

  await dialog.getByRole("radio", { name: "The trigger" }).check();
  await expect(dialog.getByRole("list", { name: "Repeated effects" })).toContainText("Take payment");
  await expect(dialog.getByRole("group", { name: "Differences" })).toContainText('"fixed"');
  await expectAccessible(page);

  await dialog.getByRole("radio", { name: "The last checkpoint" }).check();
  await dialog.getByLabel("Version").selectOption("2");
  await expect(dialog.getByRole("alert")).toContainText("Take_payment");
  await expect(dialog.getByRole("button", { name: "Resubmit" })).toBeDisabled();

  await dialog.getByLabel("Version").selectOption("original");
  await dialog.getByLabel("Note").fill("Stock is back");
  await dialog.getByRole("button", { name: "Resubmit" }).click();
  await expect(page.locator(".run-status")).toHaveText("Succeeded");
  await expect(page.locator('[data-action="Take_payment"]')).toContainText("Reused");
  expect(backend.accepted("/pay")).toHaveLength(1);

  await page.getByRole("navigation", { name: "Lineage" }).getByRole("link").click();
  await expect(page.locator(".run-status")).toHaveText("Failed Resubmitted");
  await page.getByRole("link", { name: "Related runs" }).click();
  const resubmits = page.getByRole("region", { name: "Resubmits" }).getByRole("listitem");
  await expect(resubmits).toHaveText([/Failed/, /Succeeded.*from the checkpoint.*Stock is back/s]);
  await expectAccessible(page);
});

test("a failure is dismissed by keyboard, and that is undone", async ({ page, millrace, backend }) => {
  const [run] = await failOrders(millrace, backend, ["A-1"]);
  const runsLink = page.getByRole("navigation", { name: "Main" }).getByRole("link", { name: "Runs" });
  const dismiss = page.getByRole("button", { name: "Dismiss…" });
  await visit(page, orderPage(run));
  await dismiss.press("Enter");
  await page.getByLabel("Note").press("Escape");
  await expect(dismiss).toBeFocused();

  await dismiss.press("Enter");
  await page.getByLabel("Note").fill("<i>A test order</i>");
  await page.getByRole("dialog").getByRole("button", { name: "Dismiss" }).press("Enter");
  await expect(page.getByText(/Dismissed by .*: <i>A test order<\/i>/)).toBeVisible();
  await expect(runsLink).toHaveText("Runs");
  await page.getByRole("button", { name: "Undo dismissal" }).click();
  await expect(runsLink).toHaveText("Runs1");
});

test("each attempt shows its reply", async ({ page, millrace, backend }) => {
  await publishOrders(millrace, backend, { type: "fixed", count: 1, interval: "PT5S" });
  breakGaskets(backend);
  await visit(page, orderPage(await placeOrder(millrace, "A-1")));
  await expect(page.locator(".run-status")).toHaveText("Failed");
  const attempts = page.getByRole("region", { name: "Attempts" });
  await expect(page.getByText("Gave up after 2 attempts.")).toBeVisible();
  await expect(attempts.locator(".attempt")).toHaveCount(2);
  await attempts.locator("summary").click();
  await expect(attempts.getByRole("group", { name: "Reply" })).toContainText("The service is restarting");
});

test("an open run says what it waits for, and can be cancelled", async ({ page, millrace }) => {
  await millrace.publish("slow", WAIT_AN_HOUR);
  const run = await millrace.trigger("slow");
  await visit(page, "/");
  await page.getByRole("region", { name: "Waiting" }).getByRole("link", { name: "slow" }).click();
  await page.getByTitle(run).click();
  await expect(page.locator(".run-notices")).toContainText(/Waiting for .*Cool_off, until/);
  await page.getByRole("button", { name: "Cancel run…" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Cancel run" }).click();
  await expect(page.locator(".run-status")).toHaveText("Cancelled");
  await expect(page.locator('[data-action="Cool_off"]')).toContainText("Cancelled");
});

test("a failed child is shown under its parent, as one process", async ({ page, millrace, backend }) => {
  backend.answer = () => 500;
  await millrace.publish("child", {
    Call_out: post(backend.url, {}),
    Answer: { type: "Response", kind: "Http", inputs: { statusCode: 200 }, ...after("Call_out") },
  });
  const inputs = { host: { workflow: { id: "child" } }, retryPolicy: { type: "none" } };
  await millrace.publish("parent", { Call_child: { type: "Workflow", inputs } });
  await millrace.trigger("parent");
  await millrace.idle();

  await visit(page, "/runs?attention=true");
  await expect(page.locator("tbody tr")).toHaveText([/parent.*child at Call out/s]);
  await page.locator(".child").getByRole("link").click();
  await page.getByRole("link", { name: "Related runs" }).click();
  const process = page.getByRole("region", { name: "Parent and child runs" }).getByRole("listitem");
  await expect(process).toHaveText([/parent/, /child.*called by Call child/s]);
});

test("large content loads on demand, and secured content never", async ({ page, millrace }) => {
  const secured = { runtimeConfiguration: { secureData: { properties: ["inputs"] } } };
  await millrace.publish("data", {
    Keep: { type: "Compose", inputs: "@triggerBody()" },
    Hide: { type: "Compose", inputs: "@concat('hunter', 2)", ...secured },
  });
  const items = Array.from({ length: 40_000 }, (_, index) => ({ sku: `S-${index}` }));
  const run = await millrace.trigger("data", items);
  await visit(page, `/workflows/data/runs/${run}?action=Keep`);
  await page.getByRole("button", { name: /Load \d+ kB/ }).first().click();
  await page.getByLabel("Search the inputs").fill("s-39999");
  await expect(page.getByRole("group", { name: "Inputs" }).locator(".json-row")).toHaveText([/39999/, 'sku: "S-39999"']);
  const download = page.waitForEvent("download");
  await page.getByRole("button", { name: "Download inputs.json" }).click();
  expect(JSON.parse(await readFile(await (await download).path(), "utf8"))).toEqual(items);

  await page.locator('[data-action="Hide"]').click();
  await expect(page.getByText("Secured, so not shown.").first()).toBeVisible();
  await expect(page.locator("body")).not.toContainText("hunter2");
});
