import type { Locator, Page } from "@playwright/test";
import { Designer } from "../support/designer.ts";
import { expect, expectAccessible, test, visit } from "../support/fixtures.ts";

test("a workflow is built, fails, is fixed, and succeeds when resubmitted", async ({ page, millrace }) => {
  const designer = new Designer(page);
  await designer.create("share");
  await designer.add("after the trigger", "Compose", "Share");
  await designer.field("Value").fill("@div(triggerBody()?['total'], triggerBody()?['people'])");
  await designer.add("after Share", "Compose", "Spare");
  await designer.button("Delete").click();
  await expect(designer.card("Spare")).toHaveCount(0);
  await designer.publish(1);
  await designer.run({ total: 90, people: 0 }, "Failed");
  await expect(designer.card("Share")).toContainText("Failed");

  await designer.select("Share");
  await designer.field("Value").fill("@div(triggerBody()?['total'], max(1, triggerBody()?['people']))");
  await designer.publish(2, "Allow for nobody");
  await page.getByRole("link", { name: "Open the run" }).click();
  await expect(page.locator(".run-status")).toContainText("Failed");
  const original = new URL(page.url()).pathname;

  await designer.button("Resubmit…").click();
  await designer.dialog.getByLabel("The trigger").check();
  await designer.dialog.getByLabel("Version", { exact: true }).selectOption("latest");
  await designer.button("Resubmit").click();
  await expect(page.locator(".run-status")).toContainText("Succeeded");
  await expect(page.locator(".page-header")).toContainText("v2");
  const runs = await millrace.runs();
  expect(runs.map(({ properties }) => [properties.workflow.name, properties.status])).toEqual([
    ["2", "Succeeded"],
    ["1", "Failed"],
  ]);

  await page.getByRole("navigation", { name: "Lineage" }).locator(`a[href^="${original}"]`).click();
  await expect(page.locator(".run-status")).toContainText("Failed");
});

/** Both ways of building must give this, and a run in which the catch scope handles the loop's failure. */
async function expectBuiltAndRun(designer: Designer) {
  const condition = {
    expression: { and: [{ greater: ["@item()", 0] }] },
    actions: { Keep: { inputs: "@item()" } },
    else: { actions: { Reject: { inputs: "@int('no')" } } },
  };
  await designer.expectDraft({
    actions: {
      Each: { type: "Foreach", actions: { Positive: condition } },
      Catch: { type: "Scope", runAfter: { Each: ["Failed"] }, actions: { Report: { type: "Compose" } } },
      Audit: { type: "Compose" },
    },
  });
  await expect(designer.page.locator(".edge-label")).toHaveText("failed");
  await expect(designer.page.getByRole("status", { name: "Watched run" })).toContainText("Succeeded");
  for (const [name, status] of Object.entries({ Each: "Failed", Report: "Succeeded", Audit: "Succeeded" })) {
    await expect(designer.card(name)).toContainText(status);
  }
  const [each, audit] = await Promise.all(["Each", "Audit"].map((name) => designer.card(name).boundingBox()));
  expect(audit?.y).toBe(each?.y);
}

test("a condition, a loop, a parallel branch and a catch scope are built by mouse", async ({ page, millrace }) => {
  const designer = new Designer(page);
  await designer.create("by-mouse");
  await designer.add("after the trigger", "For each", "Each");
  await designer.add("inside Each", "Condition", "Positive");
  await designer.field("Left").fill("@item()");
  await designer.field("Operator").selectOption("greater");
  await designer.field("Right").fill("0");
  await expectAccessible(page);
  await designer.add("inside Positive: True", "Compose", "Keep");
  await designer.field("Value").fill("@item()");
  await designer.add("inside Positive: False", "Compose", "Reject");
  await designer.field("Value").fill("@int('no')");

  await designer.add("after Each", "Scope", "Catch");
  await designer.pane("Run after");
  await designer.field("Failed").check();
  await designer.field("Succeeded").uncheck();
  await designer.add("inside Catch", "Compose", "Report");
  await designer.select("Request");
  await designer.button("Add a parallel branch").click();
  await expectAccessible(page);
  await designer.choose("Compose", "Audit");

  await designer.run([1, -1], "Succeeded");
  await expectBuiltAndRun(designer);
  expect(await millrace.api("GET", "/workflows")).toEqual([]);
});

/** Presses Tab until the focus is on `target`. */
async function tabTo(page: Page, target: Locator, key = "Tab") {
  await target.waitFor();
  for (let presses = 0; presses < 60; presses++) {
    if (await target.evaluate((element) => element === document.activeElement)) return;
    await page.keyboard.press(key);
  }
  throw new Error(`${key} doesn't reach ${target.toString()}`);
}

test("the same is built by keyboard alone", async ({ page }) => {
  const designer = new Designer(page);
  const { keyboard } = page;
  const enter = async (text: string) => {
    await keyboard.type(text);
    await keyboard.press("Enter");
  };
  const activate = async (target: Locator, key = "Enter") => {
    await tabTo(page, target);
    await keyboard.press(key);
  };
  const type = async (label: string, text: string) => {
    await tabTo(page, designer.field(label));
    await keyboard.type(text);
    await keyboard.press("Shift+Tab");
  };
  const choose = async (title: string, name: string) => {
    await expect(designer.dialog.getByLabel("Search")).toBeFocused();
    await enter(title);
    await expect(designer.field("Name")).toBeFocused();
    await enter(name);
    await designer.card(name).waitFor();
  };
  /** Goes back to the canvas, and from the top down to a card. */
  const press = async (key: string, card: string) => {
    await keyboard.press("Escape");
    await expect(page.locator(".card-main:focus")).toHaveCount(1);
    await keyboard.press("Home");
    await tabTo(page, designer.card(card).locator(".card-main"), "ArrowDown");
    await keyboard.press(key);
  };

  await visit(page, "/workflows");
  await activate(designer.button("New workflow"));
  await expect(designer.dialog.getByLabel("Name")).toBeFocused();
  await enter("by-keyboard");
  await activate(designer.card("Request").locator(".card-main"), "a");
  await choose("for each", "Each");
  await press("i", "Each");
  await choose("condition", "Positive");
  await type("Left", "@item()");
  await tabTo(page, designer.field("Operator"));
  await keyboard.type("is g");
  await type("Right", "0");
  await press("i", "Positive");
  await choose("compose", "Keep");
  await type("Value", "@item()");
  await press("i", "Positive");
  await activate(designer.dialog.getByLabel("Where"), "ArrowDown");
  await keyboard.press("Shift+Tab");
  await choose("compose", "Reject");
  await type("Value", "@int('no')");

  await press("a", "Each");
  await choose("scope", "Catch");
  await activate(designer.panel.getByRole("link", { name: "Run after" }));
  await activate(designer.field("Failed"), "Space");
  await keyboard.press("Shift+Tab");
  await keyboard.press("Space");
  await press("i", "Catch");
  await choose("compose", "Report");
  await press("b", "Request");
  await choose("compose", "Audit");

  await tabTo(page, designer.button("Test"), "Shift+Tab");
  await keyboard.press("Enter");
  await expect(designer.dialog.getByLabel("Body")).toBeFocused();
  await keyboard.type("[1, -1]");
  await activate(designer.button("Start the test"));
  await expectBuiltAndRun(designer);
});
