import { compose, Designer } from "../support/designer.ts";
import { expect, test } from "../support/fixtures.ts";

function chain(prefix: string, length: number) {
  const step = (at: number) => [`${prefix}_${at}`, compose(at, at ? `${prefix}_${at - 1}` : undefined)] as const;
  return Object.fromEntries(Array.from({ length }, (_, at) => step(at)));
}

test("after edits, a long workflow is drawn as it is after a reload", async ({ page, millrace }) => {
  const group = { type: "Scope", actions: chain("Inner", 40), runAfter: { Step_2: ["Succeeded"] } };
  await millrace.publish("long", { ...chain("Step", 50), Group: group });
  const designer = new Designer(page);
  const press = async (name: string, key: string) => {
    await designer.card(name).locator(".card-main").press("Escape");
    await designer.card(name).locator(".card-main").press(key);
  };
  const drawing = () =>
    page.locator(".card").evaluateAll((cards) => {
      const boxes = cards.map((card) => [card.querySelector("strong")?.textContent, card.getBoundingClientRect()] as const);
      const first = boxes[0]?.[1] ?? new DOMRect();
      const scaled = (length: number) => Math.round((length * 50) / first.height);
      return boxes.map(([name, box]) => `${name} at ${scaled(box.x - first.x)}, ${scaled(box.y - first.y)}`);
    });
  await designer.open("long");

  await press("Group", "ControlOrMeta+d");
  await expect(designer.card("Group_2")).toHaveClass(/is-selected/);
  await press("Group", "Delete");
  await expect(designer.card("Inner_0")).toHaveCount(0);
  await press("Group_2", "f");
  await expect(page.locator("[data-action]")).toHaveCount(51);
  await press("Group_2", "f");
  await press("Step_15", "Delete");
  await expect(page.locator("[data-action]")).toHaveCount(90);
  await expect(page.locator(".card-main:focus")).toContainText("Step 14");

  await designer.card("Step_49").locator(".card-main").press("Space");
  await designer.add("after Step 49", "Compose", "Last");
  const edited = await drawing();
  await designer.open("long");
  await expect.poll(drawing).toEqual(edited);
});

test("a card is drawn, and whole, only once it is near the window", async ({ page, millrace }) => {
  await millrace.publish("long", { ...chain("Left", 60), ...chain("Right", 60) });
  const designer = new Designer(page);
  const isDrawn = (name: string) => designer.card(name).evaluate((card) => card.checkVisibility({ contentVisibilityAuto: true }));
  await designer.open("long");
  await expect.poll(() => isDrawn("Left_0")).toBe(true);
  expect(await isDrawn("Right_50")).toBe(false);

  await designer.card("Right_50").locator(".card-main").press("Space");
  await expect.poll(() => isDrawn("Right_50")).toBe(true);
  await expect(designer.card("Right_50")).toBeInViewport({ ratio: 1 });

  await page.getByRole("button", { name: "Fit" }).click();
  // A group clips its cards, and this one holds the end of one branch and the start of the other.
  for (const name of ["Left_59", "Right_0"]) await expect(designer.card(name)).toBeInViewport({ ratio: 0.99 });
});

test("cards whose long names start alike show how they end", async ({ page, millrace }) => {
  const name = "Send_the_order_confirmation_to_the_warehouse_in_the_north";
  await millrace.publish("names", { [name]: compose(1) });
  const designer = new Designer(page);
  await designer.open("names");
  const title = designer.card(name).locator("strong");
  await expect(title).toHaveText(name.replaceAll("_", " "));
  const spill = (element: Element) => element.scrollWidth - element.clientWidth;
  expect(await title.locator(".clip").evaluate(spill)).toBeGreaterThan(0);
  expect(await title.evaluate(spill)).toBe(0);
});
