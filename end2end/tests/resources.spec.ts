import { readFile } from "node:fs/promises";
import { Designer } from "../support/designer.ts";
import { expect, expectAccessible, expectNoSpill, test, visit } from "../support/fixtures.ts";

const STYLESHEET = `<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:template match="/"><script>één</script></xsl:template>
</xsl:stylesheet>`;
const call = (connectionName: string) => ({ type: "Function", inputs: { function: { connectionName } }, runAfter: {} });
const transform = (name: string) => ({ type: "Xslt", inputs: { content: "<a/>", map: { name } }, runAfter: {} });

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

test("the designer offers the names that the server has", async ({ page, millrace }) => {
  await millrace.api("PUT", "/functionConnections/price", { triggerUrl: "http://127.0.0.1:1/" });
  await millrace.api("PUT", "/apiManagementConnections/other", { baseUrl: "http://127.0.0.1:1/" });
  await millrace.api("PUT", "/maps/Order.liquid", "text");
  await millrace.api("PUT", "/schemas/Order.xsd", "text");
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
