import { compose, Designer } from "../support/designer.ts";
import { expect, expectAccessible, expectNoSpill, test, visit } from "../support/fixtures.ts";
import { loseNextReply } from "../support/network.ts";
import { gate, publishGated, queueUp } from "../support/gates.ts";
import { after, post } from "../support/orders.ts";

test("a gate is made, changed, paused, resumed and deleted", async ({ page, millrace }) => {
  const dialog = page.getByRole("dialog");
  const field = (label: string) => dialog.getByLabel(label, { exact: true });
  const row = page.getByRole("table", { name: "Gates" }).getByRole("row", { name: /^erp/ });
  await visit(page, "/");
  await page.getByRole("navigation", { name: "Main" }).getByRole("link", { name: "Gates" }).click();
  await expect(page.getByText("No gates yet")).toBeVisible();
  await expectAccessible(page);

  await page.getByRole("button", { name: "Create the first one" }).click();
  await expect(field("Name")).toBeFocused();
  await page.keyboard.type("erp");
  await field("Limit").fill("4");
  await field("Rate").fill("100");
  await field("Hosts").fill("erp.example.com, erp:8080");
  await page.keyboard.press("Enter");
  await expect(dialog.getByRole("alert")).toContainText("'per' must be a length of time");
  await expectAccessible(page);
  await field("Per").fill("1m");
  await page.keyboard.press("Enter");
  await expect(page).toHaveURL("/gates?gate=erp");
  await expect(row).toContainText("0 of 4");
  const settings = { rate: { count: 100, per: "1m" }, hosts: ["erp.example.com", "erp:8080"] };
  expect(await gate(millrace, "erp")).toMatchObject({ limit: 4, ...settings });

  await page.getByRole("button", { name: "New gate" }).click();
  await field("Name").fill("ERP");
  await page.keyboard.press("Enter");
  await expect(dialog.getByRole("alert")).toHaveText("There is already a gate named erp.");
  await page.keyboard.press("Escape");

  await page.getByRole("button", { name: "Edit erp" }).click();
  await field("Limit").fill("6");
  await page.keyboard.press("Enter");
  await expect(row).toContainText("0 of 6");

  await page.getByRole("button", { name: "Pause erp" }).press("Enter");
  await expect(row).toContainText("Paused");
  await expect(page.getByRole("button", { name: "Resume erp" })).toBeFocused();
  await visit(page);
  await expect(row).toContainText("0 of 6");
  await page.getByRole("button", { name: "Resume erp" }).press("Enter");
  await expect(row).toContainText("Open");
  expect(await gate(millrace, "erp")).toMatchObject({ limit: 6, ...settings });

  await page.getByRole("button", { name: "Delete erp" }).click();
  await dialog.getByRole("button", { name: "Delete" }).click();
  await expect(page.getByText("No gates yet")).toBeVisible();
  await expect(page).toHaveURL("/gates");
});

test("a pause is apart from the limit, whoever made it and however", async ({ page, millrace }) => {
  const dialog = page.getByRole("dialog");
  const row = page.getByRole("table", { name: "Gates" }).getByRole("row", { name: /^erp/ });
  await millrace.api("PUT", "/gates/erp", { limit: 0 });
  await visit(page, "/gates");
  await page.getByRole("button", { name: "Resume erp" }).click();
  await dialog.getByLabel("Limit").fill("4");
  await page.keyboard.press("Enter");
  await expect(row).toContainText("Open");

  await page.getByRole("button", { name: "Edit erp" }).click();
  await millrace.api("POST", "/gates/erp/pause");
  await expect(dialog).toContainText("The gate is paused, and stays so");
  await dialog.getByLabel("Limit").fill("5");
  await page.keyboard.press("Enter");
  await expect(row).toContainText("0 of 5");
  expect(await gate(millrace, "erp")).toMatchObject({ limit: 5, paused: true });

  await millrace.api("PUT", "/gates/erp", { limit: 0 });
  await visit(page);
  await page.getByRole("button", { name: "Resume erp" }).dblclick({ delay: 150 });
  await expect(row).toContainText("Open");
  expect(await gate(millrace, "erp")).toMatchObject({ limit: 5, paused: false });
});

test("a gate's dialogs act only on what they showed", async ({ page, millrace, backend, expectedLogs }) => {
  expectedLogs.push(/412|404/);
  const dialog = page.getByRole("dialog");
  const press = (name: string) => dialog.getByRole("button", { name, exact: true }).click();
  await millrace.api("PUT", "/gates/erp", { limit: 4 });
  await publishGated(millrace, backend, "orders", "erp");
  await visit(page, "/gates");

  await page.getByRole("button", { name: "Edit erp" }).click();
  await dialog.getByLabel("Hosts").fill("erp.example.com");
  await millrace.api("PUT", "/gates/erp", { limit: 0 });
  await press("Save");
  await expect(dialog.getByRole("alert")).toContainText("has changed");
  await expect(dialog.getByLabel("Limit")).toHaveValue("0");
  await press("Save");
  await expect(dialog).toBeHidden();
  expect(await gate(millrace, "erp")).toMatchObject({ paused: true, hosts: ["erp.example.com"] });

  await queueUp(millrace, "erp", ["orders"]);
  await visit(page);
  await page.getByRole("button", { name: "Delete erp" }).click();
  await expect(dialog).toContainText("the 1 call waiting now");
  await queueUp(millrace, "erp", ["orders", "orders"]);
  await press("Delete");
  await expect(dialog.getByRole("alert")).toContainText("More calls are waiting");
  await expect(dialog).toContainText("the 3 calls waiting now");
  await press("Cancel");

  await page.getByRole("button", { name: "Edit erp" }).click();
  await millrace.api("DELETE", "/gates/erp?force=true");
  await press("Save");
  await expect(dialog.getByRole("alert")).toContainText("no longer exists");
  await expect(dialog.getByRole("button", { name: "Save" })).toBeDisabled();
  expect(await millrace.api("GET", "/gates")).toEqual({ value: [] });
});

test("a gate is made once when the reply is lost and it is sent again", async ({ page, millrace, expectedLogs }) => {
  expectedLogs.push(/ERR_FAILED/);
  const dialog = page.getByRole("dialog");
  await visit(page, "/gates");
  await page.getByRole("button", { name: "New gate" }).click();
  await dialog.getByLabel("Name").fill("erp");
  await loseNextReply(page);
  await page.keyboard.press("Enter");
  await expect(dialog.getByRole("alert")).toBeVisible();
  await millrace.api("PUT", "/gates/erp", { limit: 7 });
  await page.keyboard.press("Enter");
  await expect(dialog).toBeHidden();
  expect(await gate(millrace, "erp")).toMatchObject({ limit: 7 });
});

test("a card says Waiting in a gate's queue, and Running once it has a slot", async ({ page, millrace, backend }) => {
  await millrace.api("PUT", "/gates/erp", { limit: 1 });
  await publishGated(millrace, backend, "orders", "erp");
  const release = backend.hold();
  const runs = await queueUp(millrace, "erp", ["orders", "orders"]);
  const card = new Designer(page).card("Book_order");
  await visit(page, `/workflows/orders/runs/${runs[1]}`);
  await expect(card).toContainText("Waiting");
  await millrace.api("PUT", "/gates/erp", { limit: 2 });
  await expect(card).toContainText("Running");
  release();
  await expect(card).toContainText("Succeeded");
});

test("holders, the queue and a run's place follow the gate live", async ({ page, millrace, backend }) => {
  const rows = (name: string) => page.getByRole("region", { name, exact: true }).locator("tbody tr");
  await millrace.api("PUT", "/gates/crm", { limit: 9 });
  await millrace.api("PUT", "/gates/erp", { limit: 1 });
  await publishGated(millrace, backend, "orders", "erp");
  const release = backend.hold();
  const runs = await queueUp(millrace, "erp", ["orders", "orders", "orders"]);
  const [first, second, third] = runs.map((run) => run.slice(-6));

  await visit(page, `/workflows/orders/runs/${runs[2]}`);
  await expect(page.getByText("Waiting for a slot at the gate erp")).toContainText("It is number 2 in the queue of erp");
  await page.getByRole("link", { name: "the queue of erp" }).click();
  await expect(rows("Holders")).toHaveText([new RegExp(`^ordersBook order…${first}`)]);
  await expect(rows("Queue")).toHaveText([new RegExp(`^1orders.*${second}`), new RegExp(`^2orders.*${third}`)]);
  await expectAccessible(page);

  await millrace.api("PUT", "/gates/erp", { limit: 2 });
  await expect(rows("Holders")).toHaveCount(2);
  await expect(rows("Queue")).toHaveText([new RegExp(`^1orders.*${third}`)]);
  release();
  await expect(page.getByText("No slot is in use")).toBeVisible();
  await page.getByLabel("Period").selectOption("Last 24 hours");
  await visit(page);
  await expect(page.getByRole("region", { name: "Calls passed" })).toContainText("3 calls, at most 2 at once");

  await page.getByRole("link", { name: "crm" }).click();
  await expect(page.getByRole("region", { name: "Calls passed" })).toContainText("No call passed");
  await page.goBack();
  await expect(page.getByRole("heading", { name: "erp" })).toBeVisible();
  await millrace.api("DELETE", "/gates/erp");
  await expect(page.getByText("There is no gate named erp")).toBeVisible();
});

test("deleting a gate says what happens to its waiters, on a phone too", async ({ page, millrace, backend }) => {
  const name = "warehouse-".repeat(8).slice(0, -1);
  await millrace.api("PUT", `/gates/${name}`, { limit: 0, hosts: ["stock.warehouse.example.com"] });
  await publishGated(millrace, backend, name, name);
  await queueUp(millrace, name, [name, name]);
  await page.setViewportSize({ width: 360, height: 740 });
  await visit(page, "/gates");
  await expect(page.getByRole("region", { name: "Queue" })).toContainText("2 calls");
  await expectNoSpill(page);
  await expectAccessible(page);

  await page.getByRole("button", { name: `Delete ${name}` }).click();
  await expect(page.getByRole("dialog")).toContainText("will fail with GateNotFound");
  await expect(page.getByRole("dialog")).toContainText("the 2 calls waiting now");
  await page.getByRole("dialog").getByRole("button", { name: "Delete" }).click();
  await expect.poll(() => millrace.runs({ status: "Failed" })).toHaveLength(2);
  expect(backend.calls).toEqual([]);
});

test("the designer picks a gate, and flags one that the server lacks", async ({ page, millrace, backend }) => {
  await millrace.api("PUT", "/gates/erp", { limit: 1 });
  const call = { ...post(backend.url, {}), metadata: { millrace: { gate: "crm" } }, ...after("Note") };
  await millrace.publish("orders", { Note: compose(1), Book: call });
  const designer = new Designer(page);
  await designer.open("orders", "?action=Book&pane=settings");
  await expect(designer.field("Gate")).toHaveValue("crm");
  await expect(designer.panel).toContainText("The server has no gate 'crm'");
  expect(await designer.draft()).toBeNull();
  await expectAccessible(page);

  await designer.field("Gate").selectOption("erp");
  await designer.expectDraft({ actions: { Book: { metadata: { millrace: { gate: "erp" } } } } });
  await expect(designer.panel).not.toContainText("The server has no gate");
  await designer.field("Gate").selectOption("Not set");
  await expect.poll(() => designer.draft()).not.toContain("metadata");

  await designer.select("Note");
  await designer.pane("Settings");
  await expect(designer.field("Description")).toBeVisible();
  await expect(designer.field("Gate")).toHaveCount(0);
});
