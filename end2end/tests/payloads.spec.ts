import { readFile } from "node:fs/promises";
import type { Page } from "@playwright/test";
import { expect, expectAccessible, test, visit } from "../support/fixtures.ts";
import type { Millrace } from "../support/millrace.ts";

/** Sends these bytes to a workflow that keeps them, and gives the run's name. */
async function send(millrace: Millrace, headers: Record<string, string>, body: Buffer): Promise<string> {
  await millrace.publish("inbox", { Keep_it: { type: "Compose", inputs: "@triggerBody()" } });
  const { value } = await millrace.api<{ value: string }>("POST", "/workflows/inbox/triggers/Request/listCallbackUrl");
  const reply = await fetch(value, { method: "POST", headers, body: new Uint8Array(body) });
  await millrace.idle();
  return reply.headers.get("x-ms-workflow-run-id") ?? "";
}

async function save(page: Page, label: string): Promise<[string, Buffer]> {
  const started = page.waitForEvent("download");
  await page.getByRole("button", { name: `Download ${label}` }).first().click();
  const download = await started;
  return [download.suggestedFilename(), await readFile(await download.path())];
}

test("a Latin-1 XML body is indented, searched by its text and downloaded as it came", async ({ page, millrace }) => {
  const lines = Array.from({ length: 2000 }, (_, index) => `<Sku>S-${index}</Sku>`).join("");
  const xml = Buffer.from(`<?xml version="1.0" encoding="ISO-8859-1"?><Order><City>Köln</City>${lines}</Order>`, "latin1");
  const run = await send(millrace, { "content-type": "application/xml" }, xml);
  const message = page.getByRole("group", { name: "Trigger message" });
  await visit(page, `/workflows/inbox/runs/${run}?tab=trigger`);
  await expect.poll(() => message.textContent()).toContain("<Order>\n  <City>Köln</City>\n  <Sku>S-0</Sku>");
  await expectAccessible(page);

  await page.getByLabel("Search the trigger message").fill("s-1999");
  await expect(message).toContainText("<Sku>S-1999</Sku>");
  await page.getByLabel("Search the trigger message").fill(xml.toString("base64").slice(0, 12));
  await expect(message).toHaveText("Nothing matches.");
  await page.getByLabel("Search the trigger message").clear();

  const stem = `inbox-${run.slice(-6)}`;
  expect(await save(page, "body.xml")).toEqual([`${stem}-trigger-message-body.xml`, xml]);
  await visit(page, `/workflows/inbox/runs/${run}?action=Keep_it`);
  expect((await save(page, "outputs.json"))[0]).toBe(`${stem}-Keep_it-outputs.json`);
});

test("a body downloads by its own name, or with its type's extension", async ({ page, millrace }) => {
  const csv = Buffer.from("city\nKöln\n", "latin1");
  const headers = { "content-type": "text/csv; charset=iso-8859-1", "content-disposition": 'attachment; filename="May.csv"' };
  await visit(page, `/workflows/inbox/runs/${await send(millrace, headers, csv)}?tab=trigger`);
  await expect(page.getByRole("group", { name: "Trigger message" })).toContainText("Köln");
  expect(await save(page, "May.csv")).toEqual(["May.csv", csv]);

  const pdf = Buffer.from("%PDF-1.7\0\xff", "latin1");
  await visit(page, `/workflows/inbox/runs/${await send(millrace, { "content-type": "application/pdf" }, pdf)}?tab=trigger`);
  expect(await save(page, "body.pdf")).toEqual([expect.stringMatching(/\.pdf$/), pdf]);
});
