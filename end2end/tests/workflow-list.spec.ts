import type { Page } from "@playwright/test";
import { compose, Designer } from "../support/designer.ts";
import { expect, expectAccessible, expectNoSpill, test, visit } from "../support/fixtures.ts";

const REQUEST = { Request: { type: "Request", kind: "Http" } };
const file = (tags: string[], actions: object, triggers: object = REQUEST) => ({
  kind: "Stateful",
  definition: { metadata: { millrace: { tags } }, triggers, actions },
});
const names = (page: Page) => page.locator(".workflow-list td.name a");

test("workflows are searched, filtered and grouped, all in the address", async ({ page, millrace }) => {
  await millrace.api("PUT", "/functionConnections/price", { triggerUrl: "https://pricing.test/api" });
  const price = { type: "Function", inputs: { function: { connectionName: "price" } } };
  const ask = { type: "Workflow", inputs: { host: { workflow: { id: "quote" } } } };
  const configuration = { connectionName: "bus", operationId: "receiveQueueMessages", serviceProviderId: "/serviceProviders/serviceBus" };
  const queue = { type: "ServiceProvider", inputs: { parameters: { queueName: "in" }, serviceProviderConfiguration: configuration } };
  await millrace.api("PUT", "/workflows/quote", file(["sales", "<b>eu</b>"], { Get_price: price, Reply: { type: "Response", inputs: { statusCode: 200 } } }));
  await millrace.api("PUT", "/workflows/orders", { ...file(["Sales"], { Ask: ask, Price: price }, { Message: queue }), state: "Disabled" });
  await millrace.publish("parse", { Parse: compose("@int(triggerBody())") });
  await visit(page, "/workflows");
  const row = (name: string) => page.getByRole("row").filter({ has: page.locator("td.name").getByRole("link", { name, exact: true }) });
  await expect(row("orders")).toContainText(/When a .*message/);
  await expect(page.getByText("ServiceProvider")).toHaveCount(0);

  // A run's end changes its cells, and leaves the focus where it is.
  await page.getByRole("button", { name: "Disable parse" }).focus();
  const run = await millrace.trigger("parse", "x");
  await expect(row("parse").getByRole("link", { name: /Failed/ })).toHaveAttribute("href", `/workflows/parse/runs/${run}`);
  await expect(row("parse")).toContainText(/1 of 1\s*1 to handle/);
  await expect(page.getByRole("button", { name: "Disable parse" })).toBeFocused();
  await page.getByLabel("Order", { exact: true }).selectOption("Most failures first");
  await expect(names(page)).toHaveText(["parse", "orders", "quote"]);
  await page.getByLabel("Status", { exact: true }).selectOption("Has runs that need attention");
  await expect(names(page)).toHaveText(["parse"]);
  await row("parse").getByRole("link", { name: "1 of 1" }).click();
  await expect(page.locator(`a[href$="/runs/${run}"]`).first()).toBeVisible();

  await visit(page, "/workflows");
  await page.getByLabel("Grouping").selectOption("Group by tag");
  await expect(page.locator("tr.group")).toHaveText(["<b>eu</b> 1", "Sales 2", "No tag 1"]);
  await page.getByLabel("Search workflows").fill("PRICING.test");
  await expect(names(page)).toHaveText(["quote", "orders", "quote"]);
  await page.getByRole("button", { name: "Show only the tag Sales", exact: true }).click();
  await expect(page).toHaveURL(/group=tag&q=PRICING.test&tag=Sales$/);
  await visit(page);
  await expect(page.getByLabel("Search workflows")).toHaveValue("PRICING.test");
  await expect(page.getByRole("list", { name: "Found in orders" })).toContainText("https://pricing.test/api");
  await expect(page.getByText("2 of 3 published workflows")).toBeVisible();
  await expectAccessible(page);
  await page.getByRole("link", { name: "Get price" }).first().click();
  await expect(new Designer(page).field("Name").first()).toHaveValue("Get price");

  await visit(page, "/workflows");
  await page.getByRole("button", { name: "What calls quote and what it uses" }).click();
  await expect(page.locator(".relations")).toHaveText(/Called by\s*orders\s*Hosts\s*pricing.test\s*Connections\s*price/);
  await expectAccessible(page);
  await page.setViewportSize({ width: 390, height: 800 });
  await expectNoSpill(page);
  await page.locator(".relations").getByRole("link", { name: "price", exact: true }).click();
  await expect(names(page)).toHaveText(["orders", "quote"]);
  await page.getByLabel("Search workflows").fill("nowhere");
  await page.getByRole("button", { name: "Clear the filters" }).click();
  await expect(names(page)).toHaveCount(3);
  await page.goBack();
  await expect(page.getByText("No workflow matches")).toBeVisible();
});

test("500 workflows come in one request", async ({ page, millrace }) => {
  test.slow();
  const flow = (n: number) => file([`team ${n % 10}`], { Call: { type: "Http", inputs: { method: "GET", uri: `https://host-${n % 100}.test/` } } });
  const files = Object.fromEntries(Array.from({ length: 500 }, (_, n) => [`flow-${n}/workflow.json`, JSON.stringify(flow(n))]));
  await millrace.api("POST", "/deployments", { files });
  const asked = new Set<string>();
  page.on("request", (request) => asked.add(new URL(request.url()).pathname));
  await visit(page, "/workflows?group=tag");
  await expect(names(page)).toHaveCount(500);
  await expect(page.locator("tr.group")).toHaveCount(10);
  await page.getByLabel("Search workflows").fill("host-42.test");
  await expect(names(page)).toHaveText(["flow-142", "flow-242", "flow-342", "flow-42", "flow-442"]);
  expect([...asked].filter((path) => /^\/manage\/(workflows|inventory|runs$)/.test(path))).toEqual(["/manage/inventory"]);
});

test("tags are edited in the designer's workflow panel", async ({ page, millrace }) => {
  await millrace.publish("orders", { Note: compose(1) });
  const designer = new Designer(page);
  const add = async (text: string) => {
    await designer.field("Add a tag").fill(text);
    await page.keyboard.press("Enter");
  };
  await designer.open("orders");
  await add("draft");
  await designer.button("Remove the tag draft").click();
  await expect(designer.button("Discard the draft")).toBeHidden();
  await add("billing, night shift");
  await add("Billing");
  await expect(designer.panel.locator(".tag")).toHaveText(["billing", "night shift"]);
  await expectAccessible(page);
  await designer.publish(2);
  expect(await millrace.api("GET", "/workflows/orders")).toHaveProperty("definition.metadata.millrace.tags", ["billing", "night shift"]);
  await visit(page, "/workflows?tag=night+shift");
  await expect(names(page)).toHaveText(["orders"]);
});
