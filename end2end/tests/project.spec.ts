import { chmodSync, mkdirSync, writeFileSync } from "node:fs";
import path from "node:path";
import { compose, Designer } from "../support/designer.ts";
import { test as base, expect, expectAccessible, expectNoSpill, visit } from "../support/fixtures.ts";
import { REPOSITORY } from "../support/millrace.ts";
import { Repository } from "../support/repository.ts";

const QUOTE = "shipping-quote/workflow.json";
const CORPUS_PROJECT = "corpus/LogicAppUnit+TestingFramework/src/LogicAppUnit.Samples.LogicApps";
/** Those of the corpus project whose triggers would fire by themselves. */
const SELF_STARTING = ["built-in-connector-workflow", "http-chunking-workflow", "invoke-workflow"];

const test = base.extend<{ source: string; repository: Repository }>({
  source: [path.join(REPOSITORY, "examples"), { option: true }],
  repository: async ({ source }, use) => {
    const repository = new Repository(source, SELF_STARTING);
    await use(repository);
    repository.remove();
  },
  project: ({ repository }, use) => use(repository.folder),
  editable: true,
});

async function publish(designer: Designer): Promise<void> {
  await designer.button("Review and publish").click();
  await designer.button("Publish").click();
  await expect(designer.dialog).toBeHidden();
}

test("an edit in the designer is the whole of git's difference", async ({ page, repository }) => {
  const asOnWindows = (text: string) => text.trimEnd().replaceAll("  ", "\t").replaceAll("\n", "\r\n");
  repository.edit(QUOTE, (text) => `\ufeff// Prices.\r\n${asOnWindows(text.replace('"value": 0', '"value": 0.00'))}`);
  chmodSync(path.join(repository.folder, QUOTE), 0o755);
  repository.commit();
  const designer = new Designer(page);
  await designer.open("shipping-quote", "?action=Give_quote");
  await expect(page.locator(".page-header")).toContainText("Version 2");
  await designer.field("Status code").fill("201");
  await designer.publish(3);
  expect(repository.status()).toEqual([`M ${QUOTE}`]);
  expect(repository.difference()).toEqual(['-\t\t\t\t\t"statusCode": 200,\r', '+\t\t\t\t\t"statusCode": 201,\r']);
});

test.describe("a project of the corpus", () => {
  test.use({ source: path.join(process.env.SHARED ?? "", CORPUS_PROJECT) });
  // eslint-disable-next-line playwright/no-skipped-test -- The corpus is no part of the repository.
  test.skip(!process.env.SHARED, "SHARED doesn't name the folder that has the corpus");

  test("is edited, and git shows only the edit", async ({ page, repository }) => {
    const designer = new Designer(page);
    await designer.open("stateless-workflow", "?action=Success_Response");
    await designer.field("Status code").fill("201");
    await designer.select("Upload_Blob");
    await designer.rename("Store");
    await designer.publish(2);
    expect(repository.status()).toEqual(["M stateless-workflow/workflow.json"]);
    const [member, link] = [" ".repeat(12), " ".repeat(20)];
    const renamed = (indent: string, rest: string) => [`-${indent}"Upload_Blob": ${rest}`, `+${indent}"Store": ${rest}`];
    expect(repository.difference()).toEqual([
      ...renamed(link, "["),
      `-${link}"statusCode": 200,`,
      `+${link}"statusCode": 201,`,
      ...renamed(link, "["),
      ...renamed(member, "{"),
    ]);
  });
});

test("a checkout and an editor's change reach the open designer, and merge with its draft", async ({ page, repository, expectedLogs }) => {
  expectedLogs.push(/409/);
  repository.git("checkout", "-b", "feature");
  repository.edit(QUOTE, (text) => text.replaceAll("Start_price", "Base_price"));
  repository.commit();
  const designer = new Designer(page);
  await designer.open("shipping-quote", "?action=Give_quote");
  await expect(designer.card("Base_price")).toBeAttached();
  repository.git("checkout", "main");
  await expect(designer.card("Start_price")).toBeAttached();

  await designer.field("Status code").fill("201");
  repository.edit(QUOTE, (text) => `<<<<<<< HEAD\n${text}`);
  await expect(page.getByText("Its file no longer loads")).toBeVisible();
  await designer.button("Review and publish").click();
  await designer.button("Publish").click();
  await expect(designer.dialog.getByRole("alert")).toContainText("Mend it in an editor first");
  await designer.button("Cancel").click();

  repository.edit(QUOTE, (text) => text.replace("<<<<<<< HEAD\n", "").replace('"value": 0', '"value": 1'));
  await expect(page.getByText("was published while you were working")).toBeVisible();
  await designer.button("Review and publish").click();
  await designer.button("Merge it into my draft").click();
  await designer.button("Publish").click();
  await expect(designer.dialog).toBeHidden();
  const added = repository.difference().filter((line) => line.startsWith("+"));
  expect(added.map((line) => line.slice(1).trim())).toEqual(['"value": 1', '"statusCode": 201,']);
});

test("a file that never loaded shows its error first, and is mended or deleted", async ({ page, repository, expectedLogs }) => {
  expectedLogs.push(/412/);
  const call = (runAfter: object) => ({ type: "Http", inputs: { method: "POST", uri: "http://127.0.0.1/" }, runAfter });
  const actions = { Charge: call({}), Ship: call({ Charge: ["Succeeded"] }), Note: compose("@outputs('Missing')", "Ship") };
  const definition = { triggers: { Request: { type: "Request", kind: "Http" } }, actions };
  const source = JSON.stringify({ kind: "Stateful", definition }, null, 2);
  for (const [name, text] of Object.entries({ slip: source, junk: "<<<<<<< HEAD" })) {
    mkdirSync(path.join(repository.folder, name));
    writeFileSync(path.join(repository.folder, name, "workflow.json"), text);
  }
  repository.commit();
  const designer = new Designer(page);
  const text = page.getByLabel("Text of the file");
  await visit(page, "/workflows/slip");
  await expect(page.locator(".problem-list li")).toContainText([/^Error.*Missing/, /^Warning/]);
  await expect(page.locator(".problem-list li").first()).toContainText("Error");
  await expect(page.locator(".marked-line")).toBeInViewport();
  await expectAccessible(page);
  await text.fill(source.replace("Missing", "Ship"));
  repository.edit("slip/workflow.json", (old) => `// From an editor.\n${old}`);
  await designer.button("Save and publish").click();
  await expect(page.getByText("has changed since it was read")).toBeVisible();
  await designer.button("Discard the changes").click();
  await expect(text).toHaveValue(/From an editor/);
  await text.fill((await text.inputValue()).replace("Missing", "Ship"));
  await designer.button("Save and publish").click();
  await expect(designer.card("Note")).toBeAttached();
  expect(repository.read("slip/workflow.json")).toBe(`// From an editor.\n${source.replace("Missing", "Ship")}`);

  await visit(page, "/workflows");
  await page.getByRole("link", { name: "Mend or delete" }).click();
  await expect(text).toHaveValue("<<<<<<< HEAD");
  await designer.button("Delete").click();
  await designer.dialog.getByRole("button", { name: "Delete" }).click();
  await expect(page.getByText("There is no such workflow")).toBeVisible();
  expect(repository.status()).toEqual(["D junk/workflow.json", "M slip/workflow.json"]);
});

test("workflows are made, renamed and deleted as files", async ({ page, repository, millrace }) => {
  const designer = new Designer(page);
  await designer.create("fresh");
  await publish(designer);
  expect(repository.status()).toEqual(["A fresh/workflow.json"]);
  await designer.button("Delete").click();
  await expect(designer.dialog).toContainText("fresh/workflow.json");
  await designer.dialog.getByRole("button", { name: "Delete" }).click();
  await expect(page).toHaveURL(/workflows$/);
  expect(repository.status()).toEqual([]);

  await designer.open("payments");
  await designer.button("Rename").click();
  await designer.dialog.getByLabel("Name").fill("billing");
  await expectAccessible(page);
  await page.keyboard.press("Enter");
  await expect(page.getByRole("heading", { name: "billing" })).toBeVisible();
  expect(repository.status()).toEqual(["R100 payments/workflow.json billing/workflow.json", "M order-intake/workflow.json"]);
  await expect.poll(() => millrace.list("/drafts")).toEqual([]);
});

test("a new workflow is refused a name that the folder has another use for", async ({ page, millrace, expectedLogs }) => {
  expectedLogs.push(/400/);
  const designer = new Designer(page);
  await visit(page, "/workflows");
  await designer.button("New workflow").click();
  await designer.dialog.getByLabel("Name").fill("artifacts");
  await page.keyboard.press("Enter");
  await expect(designer.dialog).toContainText("A project folder has another use for the name 'artifacts'.");
  expect(await millrace.list("/drafts")).toEqual([]);
});

test("an open draft follows a colleague's rename, and still merges with what it had missed", async ({ page, repository, millrace }) => {
  const designer = new Designer(page);
  await designer.open("shipping-quote", "?action=Give_quote");
  await designer.field("Status code").fill("201");
  await expect(page.locator(".page-header")).toContainText("Draft of v1 · saved");
  repository.edit(QUOTE, (text) => text.replaceAll("Start_price", "Base_price"));
  await expect(page.getByText("Version 2 was published")).toBeVisible();

  await millrace.api("POST", "/workflows/shipping-quote/rename", { name: "quote" });
  await expect(page).toHaveURL(/workflows\/quote$/);
  await expect(page.locator(".page-header")).toContainText("Draft of v1 of shipping-quote · saved");
  await designer.button("Review and publish").click();
  await designer.button("Merge it into my draft").click();
  await designer.button("Publish").click();
  await expect(designer.dialog).toBeHidden();
  expect(repository.read("quote/workflow.json")).toContain("Base_price");
  expect(repository.read("quote/workflow.json")).toContain('"statusCode": 201');
  await expect.poll(() => millrace.list("/drafts")).toEqual([]);
});

test("a connection's secret is on the Settings page when asked for, and never in git", async ({ page, repository, backend }) => {
  const { dialog } = new Designer(page);
  const press = (name: string) => page.getByRole("button", { name, exact: true }).click();
  await visit(page, "/connections");
  await press("New connection");
  await dialog.getByLabel("Name").fill("price");
  await dialog.getByLabel("Kind").selectOption("Function");
  await dialog.getByLabel("Address").fill(`${backend.url}/price`);
  await dialog.getByLabel("Authentication").selectOption("Function key");
  await dialog.getByLabel("Key", { exact: true }).fill("hush-hush");
  await press("Create");
  await expect(dialog).toBeHidden();
  expect(repository.status()).toEqual(["M connections.json"]);
  expect(repository.read("connections.json")).not.toContain("hush");
  repository.commit();

  await page.getByRole("link", { name: "Settings" }).click();
  const key = page.getByRole("row", { name: "price_value" });
  await expect(key).toContainText(/local\.settings\.json.*the connection price/);
  await visit(page);
  expect(await page.content()).not.toContain("hush");
  await press("Show price_value");
  await expect(key).toContainText("hush-hush");
  await expectAccessible(page);
  await press("Edit price_value");
  await expect(dialog.getByRole("button", { name: "Save" })).toBeDisabled();
  await dialog.getByLabel("Value", { exact: true }).fill("rotated");
  await press("Save");
  await expect.poll(() => repository.read("local.settings.json")).toContain('"price_value": "rotated"');
  expect(repository.status()).toEqual([]);
});

test("parameters and host.json are edited on the Settings page, over what was shown", async ({ page, repository, expectedLogs }) => {
  expectedLogs.push(/400/, /412/);
  const { dialog } = new Designer(page);
  const press = (name: string) => page.getByRole("button", { name, exact: true }).click();
  await visit(page, "/settings");
  await press("Edit restockSeconds");
  await dialog.getByLabel("Value").fill("1.5");
  await press("Save");
  await expect(dialog.getByRole("alert")).toContainText("not of the type Int");
  await dialog.getByLabel("Value").fill("30");
  repository.edit("parameters.json", (text) => text.replace('"value": 15', '"value": 20'));
  await press("Save");
  await expect(dialog.locator(".diff .added")).toContainText("20");
  await expectAccessible(page);
  await press("Save");
  await expect(page.getByRole("row", { name: "restockSeconds" })).toContainText("30");

  await press("Edit host.json");
  await dialog.getByLabel("Text").fill(repository.read("host.json").replace('"limit": 2', '"limit": 4'));
  repository.edit("host.json", (text) => text.replace('"version": "2.0"', '"version": "2.1"'));
  await press("Save");
  await expect(dialog.getByLabel("Text")).toHaveValue(/"version": "2.1"[^]*"limit": 4/);
  await press("Save");
  await expect(dialog).toBeHidden();
  const changed = repository.difference().map((line) => line.replace(/ +/, ""));
  expect(changed).toEqual(['-"version": "2.0",', '+"version": "2.1",', '-"limit": 2', '+"limit": 4', '-"value": 15', '+"value": 30']);
  await page.setViewportSize({ width: 390, height: 800 });
  await expectNoSpill(page);
});

test.describe("without --editable", () => {
  test.use({ editable: false });

  test("the Settings page says why nothing can be changed", async ({ page }) => {
    await visit(page, "/settings");
    await expect(page.getByRole("region", { name: "Parameters" })).toContainText("served without --editable");
    await expect(page.getByRole("row", { name: "restockSeconds" })).toContainText("parameters.json");
    await expect(page.getByRole("button", { name: /^(Edit|New|Delete)/ })).toHaveCount(0);
  });
});
