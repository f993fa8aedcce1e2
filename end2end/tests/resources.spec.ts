import { readFile } from "node:fs/promises";
import { Designer } from "../support/designer.ts";
import { expect, expectAccessible, expectNoSpill, test, visit } from "../support/fixtures.ts";

const STYLESHEET = `<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:template match="/"><script>één</script></xsl:template>
</xsl:stylesheet>`;
const call = (connectionName: string) => ({ type: "Function", inputs: { function: { connectionName } }, runAfter: {} });
const transform = (name: string) => ({ type: "Xslt", inputs: { content: "<a/>", map: { name } }, runAfter: {} });

test("a connection is tested, made, changed without its secret, and deleted", async ({ page, millrace, backend, expectedLogs }) => {
  expectedLogs.push(/status of 400.*functionConnections/);
  const dialog = page.getByRole("dialog");
  const field = (label: string) => dialog.getByLabel(label, { exact: true });
  const row = page.getByRole("table", { name: "Connections" }).getByRole("row", { name: /^price/ });
  const tryIt = () => dialog.getByRole("button", { name: "Test connection" }).click();
  await visit(page, "/");
  await page.getByRole("navigation", { name: "Main" }).getByRole("link", { name: "Connections" }).click();
  await expect(page.getByText("No connections yet")).toBeVisible();

  await page.getByRole("button", { name: "New connection" }).click();
  await field("Name").fill("price");
  await field("Root folder").fill("left behind");
  await field("Kind").selectOption("Function");
  await page.getByRole("button", { name: "Create" }).click();
  await expect(dialog.getByRole("alert")).toHaveText("Address is required.");
  await field("Address").fill("not a url");
  await page.getByRole("button", { name: "Create" }).click();
  await expect(dialog.getByRole("alert")).toContainText("must be an address that starts with http");
  await field("Address").fill("http://127.0.0.1:1/price");
  await field("Authentication").selectOption("Function key");
  await field("Key").fill("hush-hush");
  await tryIt();
  await expect(dialog.getByRole("status")).toContainText("It doesn't work");
  await field("Address").fill(`${backend.url}/price`);
  await expect(dialog.getByRole("status")).toBeHidden();
  await tryIt();
  await expect(dialog.getByRole("status")).toContainText("It can be reached, but wasn't tried");
  await expectAccessible(page);
  await page.getByRole("button", { name: "Create" }).click();
  await expect(row).toContainText(`${backend.url}/price`);

  await millrace.publish("quote", { Call: call("price") });
  await expect(row.getByRole("link", { name: "quote" })).toBeVisible();
  await visit(page);
  expect(await page.content()).not.toContain("hush");
  await expectAccessible(page);
  await page.getByRole("button", { name: "Edit price" }).click();
  await expect(field("Key")).toHaveAttribute("placeholder", /^Saved/);
  await field("Address").fill("http://127.0.0.1:1/elsewhere");
  await tryIt();
  await expect(dialog.getByRole("status")).toContainText("must be given again");
  await field("Address").fill(`${backend.url}/price`);
  await page.keyboard.press("Enter");
  await expect(dialog).toBeHidden();
  const entry = { triggerUrl: `${backend.url}/price`, authentication: { type: "QueryString", name: "Code", value: null } };
  expect(await millrace.api("GET", "/functionConnections/price")).toHaveProperty("properties.entry", entry);

  await page.setViewportSize({ width: 390, height: 800 });
  await expectNoSpill(page);
  await page.getByRole("button", { name: "Test price" }).click();
  await expect(dialog.getByRole("status")).toContainText("It can be reached, but wasn't tried");
  await page.keyboard.press("Escape");
  await page.getByRole("button", { name: "Delete price" }).click();
  await expect(dialog.getByRole("status")).toHaveText("Actions that need it will fail in 1 workflow: quote");
  await dialog.getByRole("button", { name: "Delete" }).click();
  await expect(page.getByText("No connections yet")).toBeVisible();
});

test("a map is uploaded, viewed, downloaded, replaced and deleted", async ({ page, millrace }) => {
  const dialog = page.getByRole("dialog");
  const buffer = Buffer.from(`\ufeff${STYLESHEET}`, "utf16le");
  const choose = async (name: string) => {
    await page.getByRole("button", { name: "Upload" }).click();
    await dialog.getByLabel("File").setInputFiles({ name, mimeType: "text/xml", buffer });
  };
  await millrace.publish("orders", { Transform: transform("Order.xslt") });
  await visit(page, "/artifacts");
  await choose("Order.xslt");
  await expectAccessible(page);
  await dialog.getByRole("button", { name: "Upload" }).click();
  await expect(page.getByRole("row", { name: /^Order.xslt Map/ }).getByRole("link", { name: "orders" })).toBeVisible();
  await expectAccessible(page);

  await page.getByRole("button", { name: "View Order.xslt" }).click();
  await expect(dialog.locator("pre")).toHaveText(STYLESHEET);
  await expectAccessible(page);
  await page.keyboard.press("Escape");
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByLabel("Download Order.xslt").click()]);
  expect([download.suggestedFilename(), await readFile(await download.path())]).toEqual(["Order.xslt", buffer]);

  await choose("Order.xsd");
  await expect(dialog.getByLabel("Kind")).toHaveValue("schemas");
  await page.keyboard.press("Escape");
  await choose("order.xslt");
  await expect(dialog.getByRole("status")).toContainText("makes a new version of 1 workflow: orders");
  await dialog.getByRole("button", { name: "Replace" }).click();

  await page.setViewportSize({ width: 390, height: 800 });
  await page.getByRole("button", { name: "Delete order.xslt", exact: true }).click();
  await expectNoSpill(page);
  await dialog.getByRole("button", { name: "Delete" }).click();
  await expect(page.getByText("No maps or schemas yet")).toBeVisible();
});

test("a map that is cut short is refused in its dialog, and the one that works stays", async ({ page, millrace, expectedLogs }) => {
  expectedLogs.push(/400/);
  const dialog = page.getByRole("dialog");
  await millrace.api("PUT", "/maps/Order.liquid", "whole");
  await visit(page, "/artifacts");
  await page.getByRole("button", { name: "Upload" }).click();
  const buffer = Buffer.from("{% if a %}cut");
  await dialog.getByLabel("File").setInputFiles({ name: "Order.liquid", mimeType: "text/plain", buffer });
  await dialog.getByRole("button", { name: "Replace" }).click();
  await expect(dialog.getByRole("alert")).toContainText("The map 'Order.liquid' can't be applied");
  expect(await millrace.api("GET", "/maps/Order.liquid/content")).toBe("whole");
});

test("the designer offers the names that the server has", async ({ page, millrace }) => {
  await millrace.api("PUT", "/functionConnections/price", { triggerUrl: "http://127.0.0.1:1/" });
  await millrace.api("PUT", "/apiManagementConnections/other", { baseUrl: "http://127.0.0.1:1/" });
  await millrace.api("PUT", "/maps/Order.liquid", "text");
  await millrace.api("PUT", "/schemas/Order.json", "text");
  await millrace.publish("orders", { Call: call("gone"), Transform: transform("Gone.xslt") });
  const designer = new Designer(page);
  await designer.open("orders");
  for (const [action, label, missing, known] of [
    ["Call", "Connection", "gone", "price"],
    ["Transform", "Map", "Gone.xslt", "Order.liquid"],
  ] as const) {
    await designer.card(action).click();
    const [list, warning] = [page.getByRole("combobox", { name: label, exact: true }), page.getByText("The server has no")];
    await expect(warning).toContainText(missing);
    await expect(list.getByRole("option")).toHaveText([known, "An expression…", missing]);
    await list.selectOption(known);
    await expect(warning).toBeHidden();
  }
});
