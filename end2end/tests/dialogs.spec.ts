import type { Locator, Page } from "@playwright/test";
import { compose, Designer } from "../support/designer.ts";
import { expect, expectAccessible, test, visit } from "../support/fixtures.ts";
import { loseNextReply } from "../support/network.ts";
import { deadLetters } from "../support/queues.ts";

const PASSWORD = "correct horse battery";

function controls(page: Page) {
  const dialog = page.getByRole("dialog");
  return {
    dialog,
    alert: dialog.getByRole("alert"),
    field: (label: string) => dialog.getByLabel(label, { exact: true }),
    open: (name: string) => page.getByRole("button", { name, exact: true }).click(),
    button: (name: string) => dialog.getByRole("button", { name, exact: true }),
  };
}

/** A double click so slow that the page has changed under the pointer by its second click. */
async function doubleClick(page: Page, target: Locator, between: () => Promise<void>): Promise<void> {
  await target.click();
  await between();
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
}

test.beforeEach(({ expectedLogs }) => {
  expectedLogs.push(/status of (404|412|422)|ERR_FAILED/);
});

test("deleting a queue destroys no more than it warned of", async ({ page, millrace }) => {
  const { dialog, alert, open, button } = controls(page);
  const send = (count: number) => Promise.all(Array.from({ length: count }, () => millrace.api("POST", "/queues/in/messages", 1)));
  await send(2);
  await visit(page, "/queues");
  await open("Delete in");
  await expect(dialog).toContainText("Its 2 messages will be lost");
  await send(20);
  await doubleClick(page, button("Delete"), () => expect(alert).toContainText("has had new messages"));
  await expect(dialog).toContainText("Its 22 messages will be lost");
  await expectAccessible(page);
  expect(await millrace.list("/queues/in/messages")).toHaveLength(22);
  await button("Delete").click();
  await expect(page.getByText("No queues yet")).toBeVisible();
});

test("editing a queue keeps a colleague's change, and doesn't bring a deleted one back", async ({ page, millrace }) => {
  const { dialog, alert, field, open, button } = controls(page);
  await millrace.api("PUT", "/queues/in", {});
  await visit(page, "/queues");
  await open("Edit in");
  await field("Most deliveries").fill("3");
  await millrace.api("PUT", "/queues/in", { lockDuration: "PT5M" });
  await button("Save").click();
  await expect(field("Lock duration")).toHaveValue("PT5M");
  await millrace.api("POST", "/queues/in/messages", "a message is no change of settings");
  await button("Save").click();
  await expect(dialog).toBeHidden();
  expect(await millrace.api("GET", "/queues/in")).toMatchObject({ properties: { lockDuration: "PT5M", maxDeliveryCount: 3 } });

  await open("Edit in");
  await millrace.api("DELETE", "/queues/in?force=true");
  await button("Save").click();
  await expect(alert).toContainText("no longer exists");
  await expect(button("Save")).toBeDisabled();
  expect(await millrace.list("/queues")).toEqual([]);
});

test.describe("with dead letters", () => {
  test.use({ project: "examples" });

  test("only those that were shown are requeued or deleted", async ({ page, millrace }) => {
    const { dialog, alert, open, button } = controls(page);
    const numbers = async (state: string) =>
      (await millrace.list<{ sequenceNumber: number }>(`/queues/invoices/messages?state=${state}`)).map((it) => it.sequenceNumber);
    await deadLetters(millrace, 5);
    await millrace.api("PATCH", "/workflows/invoices", { state: "Disabled" });
    await visit(page, "/queues?queue=invoices&state=deadLettered");
    const first = page.getByRole("button", { name: "Requeue message 1" });
    await doubleClick(page, first, () => expect(first).toBeHidden());

    await open("Delete message 3");
    await millrace.api("POST", "/queues/invoices/requeue", { sequenceNumber: 3 });
    await button("Delete").click();
    await expect(alert).toContainText("The message 3 has changed");
    await button("Cancel").click();
    expect(await numbers("active")).toEqual([1, 3]);

    await expect(page.getByRole("button", { name: /^Requeue message/ })).toHaveCount(3);
    await open("Requeue all");
    await expect(dialog).toContainText("Requeue 3 dead letters?");
    await millrace.api("DELETE", "/queues/invoices/messages/4");
    await button("Requeue").click();
    await expect(dialog).toContainText("Requeue 2 dead letters?");
    expect(await numbers("deadLettered")).toEqual([2, 5]);
    await button("Requeue").click();
    await expect(page.getByText("No such messages")).toBeVisible();
  });
});

test("a message that is sent again after a lost reply is sent once", async ({ page, millrace }) => {
  const { dialog, alert, field, open, button } = controls(page);
  const sendInVain = async () => {
    await open("Send a message");
    await field("Queue or topic").fill("in");
    await loseNextReply(page);
    await button("Send").click();
    await expect(alert).toContainText("Trying again is safe");
  };
  await visit(page, "/queues");
  await sendInVain();
  await button("Send").click();
  await expect(dialog).toBeHidden();
  expect(await millrace.list("/queues/in/messages")).toHaveLength(1);

  await sendInVain();
  await dialog.getByLabel("Body").fill("[]");
  await button("Send").click();
  await expect(alert).toContainText("Your earlier try was carried out");
  expect(await millrace.list("/queues/in/messages")).toHaveLength(2);
  await button("Send").click();
  await expect(dialog).toBeHidden();
  expect(await millrace.list("/queues/in/messages")).toHaveLength(3);
});

test("a token whose reply was lost is made once, and its secret works", async ({ page, millrace }) => {
  const { dialog, alert, field, open, button } = controls(page);
  await visit(page, "/account");
  await open("New token");
  await field("Label").fill("nightly");
  await loseNextReply(page);
  await button("Create").click();
  await expect(alert).toBeVisible();
  await button("Create").click();
  const authorization = `Bearer ${await dialog.locator(".secret code").innerText()}`;
  expect((await fetch(`${millrace.url}/manage/me`, { headers: { authorization } })).status).toBe(200);
  expect(await millrace.list("/tokens")).toHaveLength(1);
});

test("a user's dialogs show a colleague's change before they act", async ({ page, millrace }) => {
  const { dialog, field, open, button } = controls(page);
  await millrace.api("POST", "/users", { name: "ada", role: "viewer", password: PASSWORD });
  await visit(page, "/users");
  await open("Change role: ada");
  await field("Role").selectOption("operator");
  await millrace.api("PATCH", "/users/ada", { role: "admin" });
  await button("Change").click();
  await expect(dialog).toContainText("ada has the admin role");
  await button("Cancel").click();

  await open("Remove: ada");
  await millrace.api("DELETE", "/users/ada");
  await millrace.api("POST", "/users", { name: "ada", role: "developer", password: PASSWORD });
  await button("Remove").click();
  await expect(dialog).toContainText("ada has the developer role");
  await button("Remove").click();
  await expect(page.getByText("No users yet")).toBeVisible();
});

test("saving a connection neither overwrites a colleague's nor brings back a deleted one", async ({ page, millrace }) => {
  const { dialog, alert, field, open, button } = controls(page);
  const [route, entry] = ["/functionConnections/price", { triggerUrl: "http://127.0.0.1:1/first" }];
  await visit(page, "/connections");
  await open("New connection");
  await field("Name").fill("price");
  await field("Kind").selectOption("Function");
  await field("Address").fill("http://127.0.0.1:1/mine");
  await millrace.api("PUT", route, entry);
  await button("Create").click();
  await expect(alert).toContainText("exists already");
  await button("Cancel").click();

  await open("Edit price");
  await field("Authentication").selectOption("Function key");
  await field("Key").fill("hush-hush");
  await millrace.api("PUT", route, { triggerUrl: "http://127.0.0.1:1/second" });
  await button("Save").click();
  await expect(field("Address")).toHaveValue(/second$/);
  await expect(field("Key")).toHaveAttribute("type", "password");
  await expect(dialog.getByRole("group", { name: "Differences" })).toContainText("first");
  await expectAccessible(page);
  await button("Save").click();
  await expect(dialog).toBeHidden();
  const merged = { triggerUrl: "http://127.0.0.1:1/second", authentication: { type: "QueryString" } };
  expect(await millrace.api("GET", route)).toMatchObject({ properties: { entry: merged } });

  await open("Edit price");
  await millrace.api("DELETE", route);
  await button("Save").click();
  await expect(alert).toContainText("no longer exists");
  expect(await millrace.list("/connections")).toEqual([]);
});

test("a map is replaced or deleted only after a warning of what that affects", async ({ page, millrace }) => {
  const { dialog, open, button } = controls(page);
  const Transform = { type: "Liquid", kind: "JsonToText", inputs: { content: {}, map: { name: "Order.liquid" } } };
  await visit(page, "/artifacts");
  await open("Upload");
  await dialog.getByLabel("File").setInputFiles({ name: "Order.liquid", mimeType: "text/plain", buffer: Buffer.from("mine") });
  await millrace.api("PUT", "/maps/Order.liquid", "theirs");
  await millrace.publish("orders", { Transform });
  await button("Upload").click();
  await expect(dialog.getByRole("status")).toContainText("This replaces the one of that name");
  expect(await millrace.api("GET", "/maps/Order.liquid/content")).toBe("theirs");
  await button("Replace").click();

  await open("Delete Order.liquid");
  await millrace.publish("returns", { Transform });
  await button("Delete").click();
  await expect(dialog.getByRole("status")).toContainText("2 workflows: orders, returns");
  await button("Delete").click();
  await expect(page.getByText("No maps or schemas yet")).toBeVisible();
});

test("a workflow is switched once, and deleted only at the version shown", async ({ page, millrace }) => {
  const { dialog, alert, open, button } = controls(page);
  await millrace.publish("w", { Note: compose("one") });
  await visit(page, "/workflows");
  const enable = page.getByRole("button", { name: "Enable w" });
  await doubleClick(page, page.getByRole("button", { name: "Disable w" }), () => expect(enable).toBeVisible());

  await open("New workflow");
  await dialog.getByLabel("Name").fill("late");
  await millrace.publish("late", {});
  await expect(page.locator("td.name", { hasText: "late" })).toBeAttached();
  await button("Create").click();
  await expect(alert).toContainText("There is already a workflow");
  await button("Cancel").click();

  await open("Delete w");
  await millrace.publish("w", { Note: compose("two") });
  await button("Delete").click();
  await expect(dialog).toContainText("It is at version 2");
  expect(await millrace.api("GET", "/workflows/w")).toMatchObject({ isDisabled: true });
  await button("Delete").click();
  await expect(enable).toBeHidden();
});

test("a run starts once and at the version shown, and rolling back shows what it replaces", async ({ page, millrace }) => {
  const { dialog, alert, open, button } = controls(page);
  const designer = new Designer(page);
  await millrace.publish("w", { Note: compose("one") });
  await designer.open("w");
  await open("Run");
  await millrace.publish("w", { Note: compose("two") });
  await button("Start the run").click();
  await expect(dialog.getByRole("heading")).toHaveText("Run version 2");
  await loseNextReply(page);
  await button("Start the run").click();
  await expect(alert).toContainText("Trying again is safe");
  await button("Start the run").click();
  await expect(dialog).toBeHidden();
  expect(await millrace.runs()).toMatchObject([{ properties: { workflow: { name: "2" } } }]);

  await designer.tab("Versions");
  await open("Roll back");
  await millrace.publish("w", { Note: compose("three") });
  await expect(page.locator(".version-list")).toContainText("v3");
  await button("Roll back").click();
  await expect(dialog).toContainText("in place of version 3");
  await expect(dialog.getByRole("group", { name: "Differences" })).toContainText("three");
  await button("Roll back").click();
  await expect(page.getByRole("row", { name: /^v4/ })).toContainText("Rolled back to version 1");
});
