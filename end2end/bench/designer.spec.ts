// Prints how quick the designer is with the binary that MILLRACE_BIN names. Use a release build.
import type { Page } from "@playwright/test";
import { type Action, compose, Designer } from "../support/designer.ts";
import { test } from "../support/fixtures.ts";

const ACTIONS = 500;
const REPEATS = 9;
const EDIT_LIMIT_MS = 50;
const LOAD_LIMIT_MS = 1000;
const WASM_LIMIT_MB = 1.5;

/** A chain of scopes, each with a chain of nine actions that read each other. */
function largeWorkflow(): Record<string, Action> {
  const scope = (index: number): [string, Action] => {
    const name = (step: number) => `Step_${index}_${step}`;
    const step = (at: number) => (at ? compose({ at, last: `@outputs('${name(at - 1)}')` }, name(at - 1)) : compose("first"));
    const actions = Object.fromEntries(Array.from({ length: 9 }, (_, at) => [name(at), step(at)]));
    return [`Scope_${index}`, { type: "Scope", actions, runAfter: index ? { [`Scope_${index - 1}`]: ["Succeeded"] } : {} }];
  };
  return Object.fromEntries(Array.from({ length: ACTIONS / 10 }, (_, index) => scope(index)));
}

/** Runs in the page. Marks the first paint with a usable canvas, and the paint that follows each key. */
function installMarks() {
  const afterPaint = (then: () => void) => requestAnimationFrame(() => setTimeout(then));
  const observer = new MutationObserver(() => {
    if (!document.querySelector(".canvas.measured")) return;
    observer.disconnect();
    afterPaint(() => performance.measure("shown"));
  });
  observer.observe(document, { subtree: true, attributeFilter: ["class"] });
  addEventListener("keydown", ({ timeStamp: start }) => afterPaint(() => performance.measure("shown", { start })), true);
}

/** Milliseconds from the start of the navigation, or of the last key that `act` presses, to the paint. */
async function time(page: Page, act: () => Promise<unknown>): Promise<number> {
  // Lets the validator finish with the previous edit, as it does between a person's edits.
  await page.waitForTimeout(600);
  await page.evaluate(() => performance.clearMeasures());
  await act();
  await page.waitForTimeout(300);
  const shown = await page.waitForFunction(() => performance.getEntriesByName("shown").at(-1)?.duration);
  return (await shown.jsonValue()) ?? NaN;
}

/** A row of the table, for bench/designer.py. */
function print(measure: string, figure: string, target: string, isMet: boolean) {
  console.log(`figure: ${JSON.stringify([measure, figure, target, isMet])}`);
}

async function report(what: string, measure: () => Promise<number>, limit = EDIT_LIMIT_MS) {
  const times = [];
  for (let repeat = 0; repeat < REPEATS; repeat++) times.push(Math.round(await measure()));
  times.sort((a, b) => a - b);
  const median = times[(REPEATS - 1) / 2] ?? NaN;
  print(`${what}, median and worst`, `${median}, ${times.at(-1)} ms`, `at most ${limit} ms`, median <= limit);
}

test(`a workflow of ${ACTIONS} actions`, async ({ page, millrace }) => {
  test.slow();
  await millrace.publish("large", largeWorkflow());
  await page.addInitScript(installMarks);
  const designer = new Designer(page);
  const [wasm] = await Promise.all([page.waitForResponse(/\.wasm/), designer.open("large", "?action=Step_0_0")]);
  for (const coding of ["br", "gzip"]) {
    const sent = await page.request.get(wasm.url(), { headers: { "accept-encoding": coding } });
    const megabytes = Number(sent.headers()["content-length"]) / 1e6;
    print(`the WebAssembly as ${coding}`, `${megabytes.toFixed(2)} MB`, `at most ${WASM_LIMIT_MB} MB`, megabytes <= WASM_LIMIT_MB);
  }

  await report("interactive after a reload", () => time(page, () => page.reload()), LOAD_LIMIT_MS);
  await designer.field("Value").focus();
  await report("typing in a field", () => time(page, () => page.keyboard.press("x")));
  await designer.select("Step_0_8");
  await report("duplicating, which moves every card", () => time(page, () => page.keyboard.press("ControlOrMeta+d")));
  await report("deleting", () => time(page, () => page.keyboard.press("Delete")));
  await report("undoing", () => time(page, () => page.keyboard.press("ControlOrMeta+z")));
  await designer.card("Scope_0").locator(".card-main").press("Space");
  await report("duplicating a scope of ten", () => time(page, () => page.keyboard.press("ControlOrMeta+d")));
});
