import { compose, Designer } from "../support/designer.ts";
import { expect, expectAccessible, test } from "../support/fixtures.ts";
import { ADMIN_TOKEN } from "../support/millrace.ts";

const CHAIN = { First: compose("one"), Second: compose("@outputs('First')", "First"), Third: compose("three", "Second") };

test("a scope is copied as JSON and pasted into another workflow in another tab", async ({ page, context, millrace }) => {
  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  await millrace.publish("source", { Group: { type: "Scope", actions: CHAIN } });
  await millrace.publish("target", { First: compose("mine") });
  const source = new Designer(page);
  await source.open("source");
  await source.select("Group");
  await page.keyboard.press("ControlOrMeta+c");
  const copied = await page.evaluate(() => navigator.clipboard.readText());
  expect(JSON.parse(copied)).toEqual({ actions: { Group: { type: "Scope", actions: CHAIN } } });

  const target = new Designer(await context.newPage());
  await target.open("target");
  await target.select("First");
  await target.page.keyboard.press("ControlOrMeta+v");
  const actions = { First_2: compose("one"), Second: compose("@outputs('First_2')", "First_2") };
  await target.expectDraft({ actions: { First: compose("mine"), Group: { runAfter: { First: ["Succeeded"] }, actions } } });
  await expect(target.button("No problems")).toBeVisible();
});

test("a rename follows references, flags a script, and is undone and redone", async ({ page, millrace }) => {
  const script = { type: "JavaScriptCode", inputs: { code: "return workflowContext.actions.First.outputs;" } };
  await millrace.publish("chain", { ...CHAIN, Script: { ...script, runAfter: { Third: ["Succeeded"] } } });
  const designer = new Designer(page);
  await designer.open("chain", "?action=First");
  await designer.rename("Get order");
  await designer.expectDraft({ actions: { Second: compose("@outputs('Get_order')", "Get_order") } });
  await expect(page.locator(".toast")).toContainText("Check Script");

  await designer.button("Undo").click();
  await expect.poll(() => designer.draft()).toBeNull();
  await designer.button("Redo").click();
  await expect(designer.card("Get_order")).toBeVisible();
});

test("deleting lists what would break first, and then heals the graph", async ({ page, millrace }) => {
  await millrace.publish("chain", CHAIN);
  const designer = new Designer(page);
  await designer.open("chain");
  await designer.select("First");
  await page.keyboard.press("Delete");
  await expect(designer.dialog.getByRole("listitem")).toContainText(["Second"]);
  await designer.button("Delete anyway").click();
  await expect(designer.card("Second").getByRole("img", { name: "1 problem" })).toBeVisible();

  await designer.button("1 problem").click();
  await designer.dialog.getByRole("button", { name: "Second" }).click();
  await expect(designer.panel.locator(".field.invalid")).toContainText("First");
  await expectAccessible(page);
  await designer.button("Review and publish").click();
  await expect(designer.button("Publish")).toBeDisabled();
});

test("cards are wrapped, dragged in and out of a scope, connected and disconnected", async ({ page, millrace }) => {
  await millrace.publish("chain", { ...CHAIN, Aside: compose("aside") });
  const designer = new Designer(page);
  await designer.open("chain");
  await designer.select("First");
  await designer.card("Second").click({ modifiers: ["Shift"] });
  await designer.button("Wrap in a scope").click();
  await designer.expectDraft({ actions: { Scope: { actions: { First: {}, Second: {} } }, Third: compose("three", "Scope") } });

  await designer.drag(designer.card("Third"), designer.button("Add an action between First and Second"));
  const inside = { Third: compose("three", "First"), Second: compose("@outputs('First')", "Third") };
  await designer.expectDraft({ actions: { Scope: { actions: inside } } });
  await designer.button("Move").click();
  await designer.dialog.getByRole("option", { name: "after Aside" }).click();
  await designer.expectDraft({ actions: { Third: compose("three", "Aside") } });

  await designer.card("Scope").hover();
  await designer.drag(designer.card("Scope").locator(".card-port"), designer.card("Third"));
  await designer.expectDraft({ actions: { Third: { runAfter: { Aside: ["Succeeded"], Scope: ["Succeeded"] } } } });
  await designer.pane("Run after");
  await designer.button("Disconnect from Aside").click();
  await expect(designer.button("Add an action after Aside")).toBeVisible();
});

test("find goes to a card by its content, and unfolds the way there", async ({ page, millrace }) => {
  await millrace.publish("nested", { Group: { type: "Scope", actions: CHAIN } });
  const designer = new Designer(page);
  await designer.open("nested");
  await designer.button("Fold Group").click();
  await expect(designer.card("Third")).toHaveCount(0);
  await designer.button("Find").click();
  await page.getByLabel("Find by name or content").fill("three");
  await page.keyboard.press("Enter");
  await expect(designer.card("Third")).toBeInViewport();
  await expect(page).toHaveURL(/action=Third/);
});

test("an edit changes only what was edited, in a form and in the code view", async ({ page, millrace }) => {
  const source = [
    '{ "kind": "stateful", "x-own": 1E3, // As it was saved.',
    '\t"definition": { "triggers": { "Timer": { "type": "recurrence", "recurrence":',
    '\t\t{ "frequency": "day", "interval": 1, "startTime": "2099-01-01T08:00:00", "timeZone": "UTC" } } },',
    '\t"actions": { "Call": { "TYPE": "http", "inputs": { "Method": "post", "uri": "http://127.0.0.1/old",',
    '\t\t"body": { "price": 1.50, "text": "@{utcNow()}", "mark": "\\u00e9" } } } } } }',
  ].join("\r\n");
  const designer = new Designer(page);
  const headers = { authorization: `Bearer ${ADMIN_TOKEN}`, "content-type": "application/json" };
  await page.request.put("/manage/workflows/odd", { data: Buffer.from(source), headers, failOnStatusCode: true });
  await designer.open("odd", "?action=Timer");
  await expect(page.getByRole("list", { name: "Next times" }).locator("time")).toHaveCount(5);
  await designer.select("Call");
  await expect(designer.field("Method")).toHaveValue("POST");
  for (const pane of ["Run after", "Settings", "Mock", "JSON", "Inputs"]) await designer.pane(pane);
  expect(await designer.draft()).toBeNull();

  await designer.field("URI").fill("http://127.0.0.1/new");
  await designer.tab("Code");
  const code = page.getByLabel("Code of the workflow");
  await code.fill((await code.inputValue()).replace('"Call"', '"Send"'));
  await expectAccessible(page);
  await designer.tab("Designer");
  await expect(designer.card("Send")).toBeVisible();
  await designer.publish(2);
  const published = await millrace.api<{ source: string }>("GET", "/workflows/odd");
  expect(published.source).toBe(source.replace("/old", "/new").replace('"Call"', '"Send"'));
});

test("forms write headers, retries, settings, mocks, cases, variables and parameters", async ({ page, millrace }) => {
  await millrace.publish("forms", { Call: { type: "Http", inputs: { method: "GET", uri: "http://127.0.0.1/" } } });
  const designer = new Designer(page);
  await designer.open("forms", "?action=Call");
  await designer.button("Add header").click();
  const header = designer.panel.getByRole("group", { name: "header 1" });
  await header.getByLabel("Name").fill("x-order");
  await header.getByLabel("Value", { exact: true }).fill("A-1");
  await designer.field("Retry policy").selectOption("fixed");
  await designer.field("Retries").fill("2");
  await expectAccessible(page);
  await designer.pane("Settings");
  await designer.field("Time-out").fill("PT1M");
  for (const flag of ["Checkpoint", "Hide outputs", "DisableAsyncPattern"]) await designer.field(flag).check();
  await designer.pane("Mock");
  await designer.field("Use a static result").check();
  await designer.field("Body").fill('{"stock": 3}');
  await designer.pane("Inputs");

  await designer.add("before Call", "Initialize variables", "Declare");
  await designer.field("Variable name").fill("count");
  await designer.field("Type").selectOption("integer");
  await designer.add("after Call", "Switch", "Route");
  await designer.field("On").fill("@variables('count')");
  await designer.field("Equals").fill("0");
  await designer.add("inside Route: Case 0", "Increment", "Count");
  await designer.field("Variable").selectOption("count");
  await designer.tab("Parameters");
  await designer.button("Add parameter").click();
  await page.getByLabel("Name").fill("region");
  await page.getByLabel("Default value").fill("north");
  await expectAccessible(page);

  const Call = {
    inputs: { headers: { "x-order": "A-1" }, retryPolicy: { type: "fixed", count: 2, interval: "PT10S" } },
    limit: { timeout: "PT1M" },
    metadata: { millrace: { checkpoint: true } },
    operationOptions: "DisableAsyncPattern",
    runtimeConfiguration: { secureData: { properties: ["outputs"] }, staticResult: { name: "Call" } },
  };
  const parameters = { region: { type: "String", defaultValue: "north" } };
  await designer.expectDraft({ actions: { Call }, parameters, staticResults: { Call: { outputs: { body: { stock: 3 } } } } });
  await designer.run({}, "Succeeded");
  await expect(designer.card("Count")).toContainText("Succeeded");
});

test("expressions are completed from what is visible, from schemas and from the last run", async ({ page, millrace }) => {
  await millrace.publish("chain", CHAIN);
  await millrace.trigger("chain", { customer: { name: "Ada" }, total: 12 });
  await millrace.idle();
  const designer = new Designer(page);
  const suggestions = page.getByRole("listbox", { name: "Suggestions" }).getByRole("option");
  await designer.open("chain", "?action=Request");
  await expect(designer.panel).toContainText("curl -X");
  await designer.button("Make it from a sample").click();
  await designer.field("Sample").fill('{"total": 1}');
  await designer.button("Make the schema").click();

  await designer.select("Second");
  await designer.field("Value").fill("");
  await designer.button("Insert a value").click();
  const visible = ["triggerBody()", "triggerBody()?['total']", "outputs('First')", "triggerOutputs()"];
  await expect(suggestions.locator("code")).toHaveText(visible);
  await expectAccessible(page);
  await page.keyboard.type("toUp");
  await expect(suggestions).toContainText(["toUpper("]);
  await page.keyboard.press("Enter");
  await suggestions.first().click();
  await suggestions.filter({ hasText: "customer" }).click();
  await suggestions.filter({ hasText: '"Ada"' }).click();
  await expect(designer.field("Value")).toHaveValue("@toUpper(triggerBody()?['customer']?['name'])");
  await expect(page.getByRole("status", { name: "Preview" })).toContainText('"ADA"');
});
