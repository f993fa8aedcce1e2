import { compose, Designer, type WorkflowFile } from "../support/designer.ts";
import { expect, expectAccessible, test } from "../support/fixtures.ts";

test("a draft survives a reload, with text that isn't JSON yet, and shows in other tabs", async ({ page, context, millrace }) => {
  await millrace.publish("orders", { Note: compose("published") });
  const [designer, other] = [new Designer(page), new Designer(await context.newPage())];
  await other.open("orders");
  await designer.open("orders", "?action=Note");
  await designer.field("Value").fill("@concat('half");
  await expect(other.card("Note")).toContainText("concat('half");
  await designer.tab("Code");
  await page.getByLabel("Code of the workflow").fill('{ "unfinished');

  await page.reload();
  await expect(page.locator(".page-header")).toContainText("Draft of v1 · saved");
  await expect(page.getByLabel("Code of the workflow")).toHaveValue('{ "unfinished');
  await designer.tab("Designer");
  await expect(designer.field("Value")).toHaveValue("@concat('half");

  await designer.card("Note").locator(".card-main").press("Escape");
  await designer.button("Discard the draft").click();
  await expect(other.card("Note")).toContainText("published");
});

test("a failed test of a draft, on a past run's trigger, needs no attention", async ({ page, millrace }) => {
  await millrace.publish("orders", { Note: compose("@triggerBody()") });
  await millrace.trigger("orders", "not a number");
  const designer = new Designer(page);
  await designer.open("orders", "?action=Note");
  await designer.field("Value").fill("@int(triggerBody())");
  await designer.button("Test").click();
  await designer.dialog.getByLabel("Trigger data").selectOption({ index: 1 });
  await expectAccessible(page);
  await designer.button("Start the test").click();
  await expect(page.getByRole("status", { name: "Watched run" })).toContainText(/^Test\s*Failed/);
  await expect(designer.panel).toContainText("not a number");
  expect(await millrace.runs({ attention: "true" })).toEqual([]);
});

test("when someone else publishes meanwhile, both people's work is kept", async ({ page, millrace }) => {
  await millrace.publish("orders", { Mine: compose("old"), Theirs: compose("old", "Mine") });
  const designer = new Designer(page);
  await designer.open("orders", "?action=Mine");
  await designer.field("Value").fill("my change");
  await millrace.publish("orders", { Mine: compose("old"), Theirs: compose("their change", "Mine") });
  await expect(page.getByText("Version 2 was published while you were working")).toBeVisible();

  await designer.button("Review and publish").click();
  await expect(designer.button("Publish")).toBeDisabled();
  await expectAccessible(page);
  await designer.button("Merge it into my draft").click();
  await designer.button("Publish").click();
  await expect(page.locator(".page-header")).toContainText("Version 3");
  const { definition } = await millrace.api<WorkflowFile>("GET", "/workflows/orders");
  expect(definition.actions).toEqual({ Mine: compose("my change"), Theirs: compose("their change", "Mine") });
});

test("versions are compared on the canvas and as text, and rolling back makes a new one", async ({ page, millrace }) => {
  await millrace.publish("orders", { Kept: compose("old"), Gone: compose("gone", "Kept") });
  await millrace.trigger("orders");
  await millrace.publish("orders", { Kept: compose("new"), Fresh: compose("fresh", "Kept") });
  const designer = new Designer(page);
  await designer.open("orders", "?tab=versions");
  const first = page.getByRole("row", { name: /^v1/ });
  await expect(first.getByRole("link", { name: "1", exact: true })).toBeVisible();
  await expect(designer.card("Kept")).toContainText(["Changed", "Changed"]);
  await expect(designer.card("Gone")).toContainText("Removed");
  await expect(designer.card("Fresh")).toContainText("Added");
  await expectAccessible(page);
  await page.getByRole("link", { name: "Text" }).click();
  await expect(page.locator(".diff .added")).toContainText(['"fresh"']);

  await first.getByRole("button", { name: "Roll back" }).click();
  await designer.dialog.getByRole("button", { name: "Roll back" }).click();
  await expect(page.getByRole("row", { name: /^v3/ })).toContainText("Rolled back to version 1");
  await designer.tab("Designer");
  await expect(designer.card("Gone")).toBeVisible();
  await expect(page.locator(".page-header")).toContainText("Version 3");
});
