import type { Page } from "@playwright/test";
import { expect, expectAccessible, test, visit } from "../support/fixtures.ts";
import { failOrders, orderIds, placeOrder, publishOrders, WAIT_AN_HOUR } from "../support/orders.ts";

const trackingIds = (page: Page) => page.locator("td.tracking");

test("filters and search live in the address", async ({ page, millrace, backend }) => {
  await failOrders(millrace, backend, ["A-1", "50%25 & <b>"]);
  await placeOrder(millrace, "A-3");
  await millrace.idle();
  await visit(page, "/runs");
  await expect(trackingIds(page)).toHaveText(["A-3", "50%25 & <b>", "A-1"]);
  await expectAccessible(page);

  await page.getByLabel("Status", { exact: true }).selectOption("Failed");
  await expect(trackingIds(page)).toHaveText(["50%25 & <b>", "A-1"]);
  await page.getByLabel("Search runs").fill("50%25 &");
  await expect(trackingIds(page)).toHaveText(["50%25 & <b>"]);
  await page.goBack();
  await expect(trackingIds(page)).toHaveCount(2);
  await page.goForward();

  await visit(page);
  await expect(page.getByLabel("Search runs")).toHaveValue("50%25 &");
  await expect(page.getByLabel("Status", { exact: true })).toHaveValue("Failed");
  await expect(trackingIds(page)).toHaveText(["50%25 & <b>"]);

  await page.getByRole("button", { name: "More filters" }).click();
  await page.getByLabel("Disposition").selectOption("Dismissed");
  await page.getByRole("link", { name: "Clear the filters" }).click();
  await expect(trackingIds(page)).toHaveCount(3);
});

test("search finds a run by what its row shows", async ({ page, millrace, backend }) => {
  const [run = ""] = await failOrders(millrace, backend, ["A-1"]);
  await placeOrder(millrace, "A-2");
  await millrace.idle();
  await visit(page, "/runs");
  const reason = "Reserve stock: 503 ServiceUnavailable: The service is restarting";
  await expect(page.locator("td.reason").last()).toHaveText(reason);

  for (const text of ["is restarting", "Reserve stock", reason, await page.getByTitle(run).innerText()]) {
    await page.getByLabel("Search runs").fill(text);
    await expect(trackingIds(page)).toHaveText(["A-1"]);
    await page.getByLabel("Search runs").clear();
    await expect(trackingIds(page)).toHaveCount(2);
  }
});

test("the status Waiting lists the runs that the overview counts as waiting", async ({ page, millrace, backend }) => {
  await millrace.publish("slow", WAIT_AN_HOUR);
  await millrace.trigger("slow");
  await publishOrders(millrace, backend);
  const release = backend.hold();
  await placeOrder(millrace, "A-1");
  await visit(page, "/");
  await page.getByRole("link", { name: "Waiting 1" }).click();
  await expect(page.getByLabel("Status", { exact: true })).toHaveValue("Waiting");
  await expect(page.locator("tbody tr")).toHaveText([/Waiting.*slow.*Waiting for the delay/s]);
  release();
});

test("times are typed and shown in the viewer's zone", async ({ page }) => {
  await visit(page, "/runs?since=2030-01-01T00:00:00Z");
  await expect(page.getByLabel("From", { exact: true })).toHaveValue("2030-01-01T05:30");
  await page.getByLabel("To", { exact: true }).fill("2030-01-02T05:30");
  await expect(page).toHaveURL(/until=2030-01-02T00%3A00%3A00Z/);
});

test("new runs arrive live, but wait while rows are selected", async ({ page, millrace, backend }) => {
  await publishOrders(millrace, backend);
  await visit(page, "/runs");
  await expect(page.getByText("No runs yet")).toBeVisible();
  await expectAccessible(page);
  const run = await placeOrder(millrace, "A-1");
  await page.getByLabel(`Select run ${run}`).check();

  await placeOrder(millrace, "A-2");
  await expect(page.getByRole("button", { name: "Show changes" })).toBeVisible();
  await expect(trackingIds(page)).toHaveText(["A-1"]);
  await page.getByRole("button", { name: "Show changes" }).click();
  await expect(trackingIds(page)).toHaveText(["A-2", "A-1"]);
  await expect(page.getByLabel(`Select run ${run}`)).toBeChecked();
});

test("older runs are on further pages", async ({ page, millrace, backend }) => {
  await failOrders(millrace, backend, orderIds(52), []);
  await visit(page, "/runs");
  await page.getByRole("link", { name: "Older" }).click();
  await expect(trackingIds(page)).toHaveText(["A-10002", "A-10001"]);
  await page.getByRole("link", { name: "Newest" }).click();
  await expect(trackingIds(page)).toHaveCount(50);
});

test("unticking rows after Select all keeps the others, on every page", async ({ page, millrace, backend }) => {
  const runs = await failOrders(millrace, backend, orderIds(54), ["GSK-1"]);
  const row = (index: number) => page.getByLabel(`Select run ${runs[index]}`);
  const dialog = page.getByRole("dialog");
  await visit(page, "/runs");
  await page.getByRole("button", { name: "Select all that match" }).click();
  await row(52).uncheck();
  await page.getByLabel("Select this page").check();
  await row(53).uncheck();
  await page.getByRole("link", { name: "Older" }).click();
  await row(0).uncheck();
  await expect(page.getByText("All runs that match are selected, except 2")).toBeVisible();

  await page.getByRole("button", { name: "Dismiss…" }).click();
  await dialog.getByRole("button", { name: "Dismiss 52 runs" }).click();
  await dialog.getByRole("button", { name: "Done" }).click();
  expect((await millrace.runs({ attention: "true" })).map((run) => run.name)).toEqual([runs[53], runs[0]]);
});

test("a paced bulk resubmit survives a reload and can be stopped", async ({ page, millrace, backend }) => {
  await failOrders(millrace, backend, orderIds(30));
  const dialog = page.getByRole("dialog");
  await visit(page, "/");
  await page.getByRole("button", { name: "Resubmit…" }).click();
  await dialog.getByLabel("Pace").selectOption("1 run every 10 seconds");
  await dialog.getByRole("button", { name: "Resubmit 30 runs" }).click();
  await dialog.getByRole("button", { name: "Continue in the background" }).click();

  await visit(page, "/runs");
  await page.getByRole("link", { name: /Resubmitted [1-9]\d? of 30/ }).click();
  await dialog.getByRole("button", { name: "Stop" }).click();
  await expect(dialog).toContainText("Stopped");
  const left = await millrace.runs({ attention: "true" });
  await dialog.getByRole("button", { name: `Not reached ${left.length}` }).click();
  await expect(dialog.getByRole("cell", { name: "Not reached" })).toHaveCount(left.length);
});

test("a selection is dismissed or cancelled, less the runs that this doesn't suit", async ({ page, millrace, backend }) => {
  await failOrders(millrace, backend, orderIds(2));
  await millrace.publish("slow", WAIT_AN_HOUR);
  await millrace.trigger("slow");
  const dialog = page.getByRole("dialog");
  await visit(page, "/runs");

  for (const [verb, count] of [["Dismiss", "2 runs"], ["Cancel", "1 run"]]) {
    await page.getByLabel("Select this page").check();
    await page.getByRole("button", { name: `${verb}…` }).click();
    await expect(dialog).toContainText("skipped");
    await dialog.getByRole("button", { name: `${verb} ${count}` }).click();
    await dialog.getByRole("button", { name: "Done" }).click();
  }
  await expect(page.locator("td.status")).toHaveText(["Cancelled", "Failed Dismissed", "Failed Dismissed"]);
});

test("a workflow's tabs list its runs, and say why its trigger didn't fire", async ({ page, millrace, backend }) => {
  await failOrders(millrace, backend, ["A-1"]);
  const trigger = { type: "Request", kind: "Http", conditions: [{ expression: "@triggerBody()['due']" }] };
  await millrace.publish("remind", WAIT_AN_HOUR, { Invoice_sent: trigger });
  await millrace.trigger("remind", { due: true });
  await millrace.trigger("remind", { due: false });

  await visit(page, "/workflows/remind?tab=runs");
  await expect(page.locator("td.status")).toHaveCount(1);
  await page.getByRole("link", { name: "Trigger history" }).click();
  await expect(page.locator("tbody tr")).toHaveText([/Didn't fire.*condition/, /Started run/]);
  await expectAccessible(page);
});
