import { readFile } from "node:fs/promises";
import { compose, Designer } from "../support/designer.ts";
import { expect, expectAccessible, test, visit } from "../support/fixtures.ts";

test("the list says why a workflow can't run, and disables, enables and deletes", async ({ page, millrace }) => {
  await visit(page, "/workflows");
  await expect(page.getByText("No workflows yet")).toBeVisible();
  await millrace.publish("plain", { Note: compose("<b>text</b>") });
  await millrace.publish("mapped", { Map: { type: "Xslt", kind: "DataMapper", inputs: { content: "" } } });
  const designer = new Designer(page);
  const [plain, mapped] = [page.getByRole("row", { name: "plain" }), page.getByRole("row", { name: "mapped" })];
  await expect(mapped).toContainText(/Not runnable.*Xslt/);
  await expectAccessible(page);

  await designer.button("Disable plain").click();
  await expect(plain).toContainText("Disabled");
  await designer.button("Enable plain").click();
  await expect(plain).toContainText("Ready");
  await designer.button("Delete plain").click();
  await designer.button("Delete").click();
  await expect(plain).toHaveCount(0);

  await mapped.getByRole("link").click();
  await designer.select("Map");
  await expect(page.getByLabel("Code of the action")).toHaveValue(/DataMapper/);
});

test("a workflow starts from an example or from a file, and downloads as it came", async ({ page }) => {
  const designer = new Designer(page);
  await visit(page, "/workflows");
  await designer.button("New workflow").click();
  await designer.dialog.getByLabel("Start from").selectOption({ label: "Example: shipping-quote" });
  await designer.button("Create").click();
  await designer.publish(1);

  await visit(page, "/workflows");
  await designer.button("New workflow").click();
  const upload = (buffer: Buffer) =>
    designer.dialog.getByLabel("Or import a file").setInputFiles({ name: "saved.json", mimeType: "text/plain", buffer });
  await upload(Buffer.from("{ not JSON"));
  await expect(designer.dialog.getByRole("alert")).toContainText("not valid JSON");
  const source = '{"kind": "Stateful", "definition": {"triggers": {},\r\n"actions": {"Größe": {"type": "Compose", "inputs": 1.0}}}}';
  await upload(Buffer.from(`\ufeff${source}`, "utf16le"));
  await expect(designer.dialog.getByLabel("Name")).toHaveValue("saved");
  await designer.button("Create").click();
  await expect(designer.card("Größe")).toBeVisible();
  await expect(designer.button("Add a trigger")).toBeVisible();

  const [download] = await Promise.all([page.waitForEvent("download"), designer.button("Download").click()]);
  expect(download.suggestedFilename()).toBe("workflow.json");
  expect(await readFile(await download.path(), "utf8")).toBe(source);
});

test.describe("with a project", () => {
  test.use({ project: "examples" });

  test("a project's workflow is read-only, says why, and offers a copy", async ({ page }) => {
    const designer = new Designer(page);
    await designer.open("order-intake", "?action=Reserve_stock");
    await expect(page.getByText("comes from the server's project folder")).toBeVisible();
    await expect(designer.field("Body")).toBeDisabled();
    await expect(page.locator(".edge-handle")).toHaveCount(0);
    await expectAccessible(page);

    await designer.button("Edit a copy").click();
    await designer.button("Create").click();
    await expect(page).toHaveURL(/order-intake-copy$/);
    await designer.select("Reserve_stock");
    await expect(designer.field("Body")).toBeEditable();
  });
});
