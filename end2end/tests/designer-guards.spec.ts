import { compose, Designer } from "../support/designer.ts";
import { expect, expectAccessible, test } from "../support/fixtures.ts";

const HOURLY = { Timer: { type: "Recurrence", recurrence: { frequency: "Hour", interval: 1 } } };

function handler(action: string) {
  return { ...compose("alarm"), runAfter: { [action]: ["Failed"] } };
}

test("an error handler stays one when its action is deleted, and a link outlasts its last tick", async ({ page, millrace }) => {
  await millrace.publish("orders", { First: compose(1), Second: compose(2, "First"), Alarm: handler("First") });
  const designer = new Designer(page);
  await designer.open("orders", "?action=Second&pane=after");
  await designer.field("Succeeded").uncheck();
  await designer.field("Failed").check();
  await designer.expectDraft({ actions: { Second: { runAfter: { First: ["Failed"] } } } });
  await designer.button("Undo").click();
  await designer.button("Undo").click();

  await designer.select("First");
  await designer.button("Delete").click();
  await expect(designer.dialog).toContainText("'Alarm' would also run when 'Second' fails.");
  await expectAccessible(page);
  await designer.button("Delete anyway").click();
  await designer.expectDraft({ actions: { Alarm: handler("Second") } });
  await designer.select("Second");
  await designer.button("Delete").click();
  await expect(page.locator(".toast")).toContainText("'Alarm' handles a failure of 'Second'");
  await expect(designer.card("Second")).toBeVisible();
});

test("removing a case asks before it takes its actions", async ({ page, millrace }) => {
  const cases = { One: { case: 1, actions: { Inside: compose(1) } }, Two: { case: 2, actions: {} } };
  await millrace.publish("orders", { Route: { type: "Switch", expression: "@triggerBody()", cases } });
  const designer = new Designer(page);
  await designer.open("orders", "?action=Route");
  await designer.button("Remove case 2").click();
  await designer.button("Remove case 1").click();
  await expect(designer.dialog).toContainText("'Inside' would be deleted with it.");
  await expect(designer.card("Inside")).toHaveCount(1);
  await designer.button("Remove anyway").click();
  await expect(designer.card("Inside")).toHaveCount(0);
});

test("a mock is marked, and goes live only if the person says so", async ({ page, millrace }) => {
  await millrace.publish("orders", { Call: { type: "Http", inputs: { method: "GET", uri: "http://127.0.0.1/" } } });
  const designer = new Designer(page);
  await designer.open("orders", "?action=Call&pane=mock");
  await designer.field("Use a static result").check();
  await expect(designer.card("Call")).toContainText("Mocked");
  await designer.button("Review and publish").click();
  await expect(designer.button("Publish")).toBeDisabled();
  await expectAccessible(page);
  await designer.dialog.getByLabel("Go live with mocks").check();
  await designer.button("Publish").click();
  await expect(page.locator(".page-header")).toContainText("Version 2");

  await designer.pane("Inputs");
  await designer.field("URI").fill("http://127.0.0.1/stock");
  await designer.button("Review and publish").click();
  await designer.button("Turn the mocks off").click();
  await designer.button("Publish").click();
  await expect(page.locator(".page-header")).toContainText("Version 3");
  await expect(designer.card("Call")).not.toContainText("Mocked");

  await designer.tab("Versions");
  await page.getByRole("row", { name: /^v2/ }).getByRole("button", { name: "Roll back" }).click();
  await expect(designer.dialog.getByText("Real runs would get mock data")).toBeVisible();
  await expect(designer.dialog.getByRole("button", { name: "Roll back" })).toBeDisabled();
});

test("Next times are the trigger's own, and publishing says when it will fire at once", async ({ page, millrace }) => {
  const designer = new Designer(page);
  const list = page.getByRole("list", { name: "Next times" });
  const shown = async () => (await list.locator("time").evaluateAll((all) => all.map((it) => it.getAttribute("datetime") ?? ""))).map(Date.parse);
  const expectOwnTimes = async (runs: number, hoursApart: number) => {
    await expect.poll(() => millrace.runs()).toHaveLength(runs);
    const trigger = await millrace.api<{ properties: { nextExecutionTime: string } }>("GET", "/workflows/report/triggers/Timer");
    const next = Date.parse(trigger.properties.nextExecutionTime);
    await expect.poll(shown).toEqual([0, 1, 2, 3, 4].map((count) => next + count * hoursApart * 3_600_000));
  };
  await millrace.publish("report", { Note: compose("one") }, HOURLY);
  await designer.open("report", "?action=Timer");
  await expectOwnTimes(1, 1);

  await designer.select("Note");
  await designer.field("Value").fill("two");
  await designer.select("Timer");
  await expectOwnTimes(1, 1);
  await designer.field("Interval").fill("2");
  await expect(list).toContainText("As soon as it is published");
  await designer.button("Review and publish").click();
  await expect(designer.dialog).toContainText("Timer fires as soon as this is published");
  await designer.button("Publish").click();
  await expectOwnTimes(2, 2);
});

test("a schedule that can't run isn't said to fire", async ({ page, millrace }) => {
  await millrace.publish("report", { Note: compose("one"), Script: { type: "CSharpScriptCode", inputs: {} } }, HOURLY);
  const designer = new Designer(page);
  await designer.open("report", "?action=Timer");
  await designer.field("Interval").fill("2");
  await expect(page.getByText("As soon as it is published")).toBeVisible();
  await designer.button("Review and publish").click();
  await expect(designer.dialog).toContainText("CSharpScriptCode");
  await expect(designer.dialog).not.toContainText("fires as soon as");
});

test("a schedule offers what its frequency takes, and the rest is a problem", async ({ page, millrace }) => {
  await millrace.publish("report", {}, HOURLY);
  const designer = new Designer(page);
  await designer.open("report", "?action=Timer");
  await expect(designer.field("Frequency")).toHaveValue("Hour");
  await expect(designer.field("At these hours")).toHaveCount(0);
  await designer.field("Frequency").selectOption("Week");
  await designer.field("Mon").check();
  await designer.field("Frequency").selectOption("Day");
  await expect(designer.panel).toContainText("'weekDays' need a 'frequency' of Week");
  await designer.field("Mon").click();
  await expect(designer.button("No problems")).toBeVisible();
  await designer.field("Time zone").fill("Atlantis");
  await designer.button("1 problem").click();
  await expect(designer.dialog).toContainText("'Atlantis' is not a time zone");
});

test("Parameters shows and edits the value that runs", async ({ page, millrace }) => {
  const definition = { triggers: { Request: { type: "Request" } }, actions: {}, parameters: { region: { type: "String", defaultValue: "north" } } };
  await millrace.api("PUT", "/workflows/imported", { definition, parameters: { Region: { value: "south" }, spare: { value: "kept" } } });
  const designer = new Designer(page);
  await designer.open("imported", "?tab=parameters");
  const value = (row: string) => page.getByRole("group", { name: row }).getByLabel("Value", { exact: true });
  await expect(value("parameter 1")).toHaveValue("south");
  await expect(value("spare")).toHaveValue("kept");
  await value("parameter 1").fill("west");
  await expectAccessible(page);
  await designer.publish(2);
  const { source } = await millrace.api<{ source: string }>("GET", "/workflows/imported");
  expect(JSON.parse(source)).toMatchObject({ definition, parameters: { Region: { value: "west" } } });
});

test("a past run's tick hides no error, and its preview follows a rename", async ({ page, millrace }) => {
  await millrace.publish("orders", { First: compose("one"), Second: compose("@outputs('First')", "First") });
  const designer = new Designer(page);
  await designer.open("orders", "?action=First");
  await designer.run({}, "Succeeded");
  await designer.rename("Start");
  await designer.select("Second");
  await designer.field("Value").focus();
  await expect(designer.field("Value")).toHaveValue("@outputs('Start')");
  await expect(page.getByRole("status", { name: "Preview" })).toHaveText('Preview: "one"');

  await expect(designer.card("Second")).toContainText("Succeeded");
  await designer.field("Value").fill("@outputs('Nothing')");
  await expect(designer.card("Second").getByRole("img", { name: "1 problem" })).toBeVisible();
  await expect(designer.card("Second")).not.toContainText("Succeeded");
});

test("a first version is summed up, and a renamed container is only renamed", async ({ page }) => {
  const designer = new Designer(page);
  await designer.create("orders");
  await designer.add("after the trigger", "Compose", "Note");
  await designer.button("Wrap in a scope").click();
  await designer.button("Review and publish").click();
  await expect(designer.dialog.locator(".facts")).toHaveText("AddedRequest, Scope, Note");
  await expect(designer.dialog.locator(".diff")).toHaveCount(0);
  await designer.button("Publish").click();
  await expect(page.locator(".page-header")).toContainText("Version 1");

  await designer.select("Scope");
  await designer.rename("Try");
  await designer.button("Review and publish").click();
  await expect(designer.dialog.locator(".facts")).toHaveText("RenamedTry (was Scope)");
});

test("an empty comparison is a problem, and each operator fits at 1280 px", async ({ page, millrace }) => {
  await page.setViewportSize({ width: 1280, height: 720 });
  const row = { not: { startsWith: ["", ""] } };
  await millrace.publish("orders", { Check: { type: "If", expression: { and: [row, { or: [row] }] }, actions: {} } });
  const designer = new Designer(page);
  await designer.open("orders", "?action=Check");
  await expect(designer.button("2 problems")).toBeVisible();
  const missing = await designer.field("Operator").evaluateAll((all) =>
    all.map((select) => {
      const width = select.clientWidth;
      select.style.cssText = "position: absolute; width: max-content; max-width: none";
      const needed = select.clientWidth;
      select.style.cssText = "";
      return needed - width;
    }),
  );
  expect(missing).toEqual([0, 0]);
});

test("the review lists the warnings that a publication brings, and folds away the older ones", async ({ page, millrace }) => {
  const call = (password: string) => ({
    type: "Http",
    inputs: { method: "GET", uri: "http://127.0.0.1/", authentication: { type: "Basic", username: "ada", password } },
  });
  await millrace.publish("orders", { Known: call("old"), Changed: call("old") });
  const designer = new Designer(page);
  await designer.open("orders", "?action=Changed");
  await designer.field("Password").fill("hunter2");
  await designer.tab("Parameters");
  await designer.button("Add parameter").click();
  await page.getByLabel("Type").selectOption("SecureString");
  await page.getByLabel("Default value").fill("hush");
  await page.setViewportSize({ width: 1280, height: 560 });
  await designer.button("Review and publish").click();
  const brought = designer.dialog.getByRole("region", { name: "New warnings" }).getByRole("listitem");
  await expect(brought).toHaveCount(2);
  await expect(brought.first()).toBeInViewport();
  await expect(brought.filter({ hasText: "'password' holds a credential" })).toContainText("Changed");
  await expect(brought.filter({ hasText: "'defaultValue' holds a credential" })).toBeVisible();
  await expect(designer.dialog.getByText("1 warning that the latest version has too")).toBeVisible();
  await expectAccessible(page);
});
