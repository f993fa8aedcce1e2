import { Designer } from "../support/designer.ts";
import { expect, expectAccessible, test } from "../support/fixtures.ts";

const provided = (provider: string, operationId: string, parameters: object) => ({
  type: "ServiceProvider",
  inputs: { parameters, serviceProviderConfiguration: { connectionName: "gone", operationId, serviceProviderId: `/serviceProviders/${provider}` } },
});

test("every kind of connection is made in the form that needs it", async ({ page, millrace, backend }) => {
  test.slow();
  const actions = {
    Files: provided("FileSystem", "getFileContent", { filePath: "a.txt" }),
    Rabbit: provided("rabbitmq", "sendRabbitMQMessage", { queueName: "q", message: "m" }),
    Managed: { type: "ApiConnection", inputs: { host: { connection: { referenceName: "crm" } }, method: "GET", path: "/a" } },
    Function: { type: "Function", inputs: { function: { connectionName: "price" } } },
    Gateway: { type: "ApiManagement", inputs: { apiManagement: { connection: "apim" }, method: "GET", pathTemplate: { template: "/b" } } },
  };
  await millrace.publish("all", actions, { Message: provided("serviceBus", "receiveQueueMessages", { queueName: "in" }) });
  const designer = new Designer(page);
  await designer.open("all");
  // The name that an action misses is suggested, unless another connector's connection has taken it.
  for (const [card, name, label, value] of [
    ["Message", "gone", "Connection string", "builtin"],
    ["Files", "file-system", "Root folder", "inbox"],
    ["Rabbit", "rabbitmq", "Connection string", `amqp://app:hush@${new URL(backend.url).host}/`],
    ["Managed", "crm", "Address", backend.url],
    ["Function", "price", "Address", backend.url],
    ["Gateway", "apim", "Address", backend.url],
  ] as const) {
    await designer.open("all", `?action=${card}`);
    await expect(designer.panel.getByText("The server has no connection")).toBeVisible();
    await designer.button("New connection").click();
    await expect(designer.dialog.getByLabel("Name", { exact: true })).toHaveValue(name);
    await designer.dialog.getByLabel(label, { exact: true }).fill(value);
    await page.keyboard.press("Enter");
    await expect(designer.dialog).toBeHidden();
    await expect(designer.field("Connection")).toHaveValue(name);
    await expect(designer.button("Edit connection")).toBeVisible();
    await expect(designer.panel.getByText("The server has no connection")).toBeHidden();
  }
  await designer.publish(2);
  const made = await millrace.list<{ properties: { connector: string; usedBy: string[] } }>("/connections");
  const connectors = ["ApiManagement", "ApiConnection", "filesystem", "servicebus", "Function", "rabbitmq"];
  expect(made.map(({ properties }) => [properties.connector, properties.usedBy])).toEqual(connectors.map((it) => [it, ["all"]]));
  expect(JSON.stringify(await millrace.api("GET", "/workflows/all"))).not.toContain("hush");
});

test("a new action gets a connection, which is tested, changed and used without leaving the designer", async ({ page, backend }) => {
  const designer = new Designer(page);
  const address = designer.dialog.getByLabel("Address", { exact: true });
  await designer.create("quote");
  await designer.add("after the trigger", "Call a function", "Price");
  await designer.button("New connection").click();
  await page.keyboard.press("Escape");
  await expect(designer.field("Connection")).toHaveValue("");

  await designer.button("New connection").click();
  await designer.dialog.getByLabel("Name", { exact: true }).fill("pricing");
  await address.fill(`${backend.url}/old`);
  await designer.button("Test connection").click();
  await expect(designer.dialog.getByRole("status")).not.toContainText("Testing");
  await expectAccessible(page);
  await designer.button("Create").click();
  await expect(designer.field("Connection")).toHaveValue("pricing");
  await designer.button("Edit connection").click();
  await address.fill(`${backend.url}/new`);
  await designer.button("Save").click();
  await expect(designer.dialog).toBeHidden();
  await designer.run({}, "Succeeded");
  expect(backend.calls.at(-1)?.path).toBe("/new");
});
