import type { Route } from "@playwright/test";
import { compose, Designer, type WorkflowFile } from "../support/designer.ts";
import { expect, expectAccessible, test } from "../support/fixtures.ts";

const PAIR = { Mine: compose("old"), Theirs: compose("other", "Mine") };
const CHANGED = { ...PAIR, Theirs: compose("their change", "Mine") };
const BEHIND = "Version 2 was published while you were working";

test("a typo in the code hides no publication, and mending it keeps the canvas's work", async ({ page, millrace }) => {
  await millrace.publish("orders", PAIR);
  const designer = new Designer(page);
  await designer.open("orders", "?tab=code");
  const code = page.getByLabel("Code of the workflow");
  await expect(code).toHaveValue(/"old"/);
  const typed = (await code.inputValue()).replace('"old"', '"typed"');
  await code.fill(`${typed}}`);
  await millrace.publish("orders", CHANGED);
  await expect(page.getByText(BEHIND)).toBeVisible();
  await designer.tab("Designer");
  await designer.add("before Mine", "Compose", "Drawn");
  await designer.field("Value").fill("on the canvas");
  await designer.expectDraft({ actions: { Drawn: { inputs: "on the canvas" } } });

  await page.reload();
  await designer.tab("Code");
  await code.fill(typed);
  await expect(code).toHaveValue(/on the canvas/);
  await designer.button("Review and publish").click();
  await designer.button("Merge it into my draft").click();
  await designer.button("Publish").click();
  await expect(page.locator(".page-header")).toContainText("Version 3");
  const { definition } = await millrace.api<WorkflowFile>("GET", "/workflows/orders");
  expect(definition.actions).toMatchObject({ ...CHANGED, Drawn: { inputs: "on the canvas" }, Mine: compose("typed", "Drawn") });
});

test("mending an action's JSON asks about what was published meanwhile", async ({ page, millrace }) => {
  await millrace.publish("orders", PAIR);
  const designer = new Designer(page);
  await designer.open("orders", "?action=Theirs&pane=json");
  const code = page.getByLabel("Code of the action");
  await code.fill("{");
  await millrace.publish("orders", CHANGED);
  await expect(page.locator(".page-header")).toContainText("Version 2");
  await code.fill(JSON.stringify(compose("typed", "Mine")));
  await expect(designer.card("Theirs")).toContainText("their change");
  await designer.panel.getByRole("radio", { name: /^This text/ }).check();
  await expectAccessible(page);
  await designer.button("Combine them").click();
  await designer.expectDraft({ actions: { Theirs: compose("typed", "Mine") } });
});

test("undoing a merge or a discard puts the draft behind again", async ({ page, millrace }) => {
  await millrace.publish("orders", PAIR);
  const designer = new Designer(page);
  await designer.open("orders", "?action=Mine");
  await designer.field("Value").fill("my change");
  await millrace.publish("orders", CHANGED);
  await designer.button("Review and publish").click();
  await designer.button("Merge it into my draft").click();
  await designer.button("Cancel").click();
  await expect(page.getByText(BEHIND)).toBeHidden();
  await designer.button("Undo").click();
  await expect(page.getByText(BEHIND)).toBeVisible();

  await designer.card("Mine").locator(".card-main").press("Escape");
  await designer.button("Discard the draft").click();
  await expect(page.locator(".page-header")).toContainText("Version 2");
  await designer.button("Undo").click();
  await expect(page.locator(".page-header")).toContainText("Draft of v1");
  await designer.button("Review and publish").click();
  await expect(designer.button("Publish")).toBeDisabled();
});

test("a merge follows a rename, and each clash is the person's to settle", async ({ page, millrace }) => {
  await millrace.publish("orders", { Charge: compose("card"), Ship: compose("box", "Charge") });
  const designer = new Designer(page);
  await designer.open("orders", "?action=Charge");
  await designer.rename("Take payment");
  await designer.add("between Take payment and Ship", "Compose", "Pack");
  await designer.field("Value").fill("paper");
  await designer.select("Ship");
  await designer.field("Value").fill("crate");
  await millrace.publish("orders", { Charge: compose("cash"), Label: compose("label", "Charge"), Ship: compose("bag", "Label") });
  await expect(page.getByText(BEHIND)).toBeVisible();

  await designer.button("Review and publish").click();
  await expect(designer.dialog.getByRole("region", { name: "Their changes" })).toContainText("Label");
  await designer.dialog.getByRole("group", { name: /Whose run first/ }).getByRole("radio", { name: /^Mine/ }).check();
  await expect(designer.button("Merge it into my draft")).toBeDisabled();
  await designer.dialog.getByRole("group", { name: "'Ship': inputs" }).getByRole("radio", { name: /bag/ }).check();
  await expectAccessible(page);
  await designer.button("Merge it into my draft").click();
  await expect(designer.dialog).toContainText("Take payment (was Charge)");
  await designer.button("Publish").click();
  await expect(page.locator(".page-header")).toContainText("Version 3");
  const { definition } = await millrace.api<WorkflowFile>("GET", "/workflows/orders");
  expect(definition.actions).toEqual({
    Take_payment: compose("cash"),
    Pack: compose("paper", "Take_payment"),
    Label: compose("label", "Pack"),
    Ship: compose("bag", "Label"),
  });
});

test("a workflow that someone deleted is said to be, and can be published again", async ({ page, millrace }) => {
  await millrace.publish("orders", PAIR);
  const designer = new Designer(page);
  await designer.open("orders");
  await millrace.api("DELETE", "/workflows/orders");
  await expect(page.getByText("This workflow has been deleted or renamed")).toBeVisible();
  await expect(page.locator(".page-header")).toContainText("Deleted at v1");
  expect(await designer.draft()).toBeNull();
  await designer.select("Mine");
  await designer.field("Value").fill("worth keeping");
  await expect(page.locator(".page-header")).toContainText("Draft of deleted v1");
  await designer.expectDraft({ actions: { Mine: compose("worth keeping") } });
  await designer.publish(2);
});

/** Publishes a slip, stops waiting for the answer, and takes the slip back. Gives the request, which is still held. */
async function correctHungPublication(designer: Designer): Promise<Route> {
  let held: Route | undefined;
  await designer.page.route(/\/manage\/workflows\/orders\?/, (route) => void (held = route), { times: 1 });
  await designer.open("orders", "?action=Mine");
  await designer.field("Value").fill("slip");
  await designer.button("Review and publish").click();
  await designer.button("Publish").click();
  await expect(designer.dialog).toContainText("It may be carried out even if you stop waiting");
  await expect(designer.button("Cancel")).toBeHidden();
  await designer.button("Stop waiting").click();
  await expect(designer.page.getByText("it may still go live")).toBeVisible();
  await designer.field("Value").fill("old");
  await designer.expectDraft({ actions: PAIR });
  if (!held) throw new Error("The publication was not sent.");
  return held;
}

test("a publication that lands after its dialog was left keeps the correction made meanwhile", async ({ page, millrace }) => {
  await millrace.publish("orders", PAIR);
  const designer = new Designer(page);
  await (await correctHungPublication(designer)).continue();
  await expect(page.getByText("Published version 2")).toBeVisible();
  await expect(page.locator(".page-header")).toContainText("Draft of v2");
  await designer.publish(3);
  expect(await millrace.api("GET", "/workflows/orders")).toMatchObject({ definition: { actions: PAIR } });
});

test("the correction also outlasts the page, and a colleague's later version", async ({ page, millrace }) => {
  await millrace.publish("orders", PAIR);
  const designer = new Designer(page);
  const sent: unknown = (await correctHungPublication(designer)).request().postDataJSON();
  await page.goto("about:blank");
  await millrace.api("PUT", "/workflows/orders", sent);
  await millrace.publish("orders", { ...CHANGED, Mine: compose("slip") });
  await designer.open("orders");
  await expect(page.locator(".page-header")).toContainText("Draft of v2");
  await designer.button("Review and publish").click();
  await designer.button("Merge it into my draft").click();
  await designer.button("Publish").click();
  await expect(page.locator(".page-header")).toContainText("Version 4");
  expect(await millrace.api("GET", "/workflows/orders")).toMatchObject({ definition: { actions: CHANGED } });
});
