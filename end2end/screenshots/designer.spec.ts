import { readFileSync } from "node:fs";
import path from "node:path";
import { Designer } from "../support/designer.ts";
import { expect, test } from "../support/fixtures.ts";
import { REPOSITORY } from "../support/millrace.ts";

const example = (name: string): unknown =>
  JSON.parse(readFileSync(path.join(REPOSITORY, "examples", name, "workflow.json"), "utf8"));

test.use({ project: "examples" });

test("the designer", async ({ page, millrace }) => {
  const designer = new Designer(page);
  const save = async (name: string) => {
    await expect(page.locator(".loading, .toast")).toHaveCount(0);
    await page.screenshot({ path: path.join(REPOSITORY, "docs/images", `${name}.png`), animations: "disabled" });
  };
  await millrace.api("PUT", "/workflows/orders?comment=First+version", example("order-intake"));
  await millrace.trigger("orders");
  await millrace.idle();

  await designer.open("orders", "?action=Reserve_stock");
  await designer.button("Add header").click();
  const header = designer.panel.getByRole("group", { name: /^header/ }).last();
  await header.getByLabel("Name").fill("x-sku");
  await header.getByLabel("Value", { exact: true }).fill("@item()?['");
  await expect(page.getByRole("listbox").getByRole("option").first()).toContainText("·");
  await page.keyboard.press("ArrowDown");
  await save("designer");

  await page.keyboard.press("Enter");
  await designer.button("Add an action").click();
  await designer.choose("Compose", "Note the reservation");
  await designer.field("Value").fill("@body('Reserve_stock')");
  await designer.button("Review and publish").click();
  await designer.dialog.getByLabel("Comment").fill("Tell the warehouse the SKU");
  await save("publish");

  await designer.button("Publish").click();
  await designer.tab("Versions");
  await expect(designer.card("Note_the_reservation")).toBeVisible();
  await save("compare");
});
