// Opens real definitions, from the folder that MILLRACE_CORPUS names. They are only imported as drafts, never run.
import { readFileSync } from "node:fs";
import path from "node:path";
import type { Page } from "@playwright/test";
import typescript from "typescript";
import { type Action, Designer, type WorkflowFile } from "../support/designer.ts";
import { expect, test, visit } from "../support/fixtures.ts";
import { REPOSITORY } from "../support/millrace.ts";

const FOLDER = path.resolve(REPOSITORY, process.env.MILLRACE_CORPUS ?? "corpus");
const FILES = readFileSync(path.join(FOLDER, "definitions.txt"), "utf8").split("\n").filter(Boolean);
/** Each batch shares one server and one loaded page. */
const BATCH = 25;
/** A workflow with this many actions has its picture left in the test's results. */
const LARGE = 60;

type Holder = Partial<Pick<Action, "actions">>;

function actionNames(holder: Holder = {}): string[] {
  return Object.entries(holder.actions ?? {}).flatMap(([name, action]) => {
    const named = [action.cases, action.tools].flatMap((group) => Object.values((group ?? {}) as Record<string, Holder>));
    return [name, ...[action, action.else as Holder, action.default as Holder, ...named].flatMap(actionNames)];
  });
}

/** Every action's card, and the pairs of cards that overlap. */
function survey(page: Page) {
  return page.locator(".card").evaluateAll((elements) => {
    const cards = elements.map((element) => ({ name: element.dataset.action, box: element.getBoundingClientRect() }));
    const overlaps = cards.flatMap(({ name, box: a }, index) =>
      cards
        .slice(0, index)
        .filter(({ box: b }) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom)
        .map((other) => [name, other.name]),
    );
    return { names: cards.flatMap(({ name }) => name ?? []).sort(), overlaps };
  });
}

async function importFile(designer: Designer, file: string): Promise<string> {
  await designer.page.locator(".navigation a[href='/workflows']").click();
  await designer.page.getByText("New workflow").click();
  await designer.page.locator("[type=file]").setInputFiles(path.join(FOLDER, file));
  await designer.dialog.locator("option:checked", { hasText: path.basename(file) }).waitFor({ state: "attached" });
  await designer.dialog.getByLabel("Name").fill(`imported-${FILES.indexOf(file)}`);
  await designer.page.keyboard.press("Enter");
  await designer.page.locator(".canvas.measured").waitFor();
  return (await designer.draft()) ?? "";
}

for (let start = 0; start < FILES.length; start += BATCH) {
  test(`definitions from ${start + 1} on are drawn, and survive an edit and its undo`, async ({ page }, testInfo) => {
    testInfo.slow();
    const designer = new Designer(page);
    await visit(page, "/workflows");
    for (const file of FILES.slice(start, start + BATCH)) {
      await test.step(file, async () => {
        const source = await importFile(designer, file);
        const names = actionNames((typescript.parseConfigFileTextToJson(file, source).config as WorkflowFile).definition);
        expect(await survey(page)).toEqual({ names: [...names].sort(), overlaps: [] });
        if (names.length >= LARGE) await page.screenshot({ path: testInfo.outputPath(`${names.length}-actions.png`) });

        await page.locator(".card-main").nth(Math.min(1, names.length)).press("Enter");
        await designer.rename("Renamed");
        expect(await designer.draft()).not.toBe(source);
        await page.getByLabel("Undo").click();
        await expect.poll(() => designer.draft()).toBe(source);
      });
    }
  });
}
