import { expect, expectAccessible, expectNoSpill, test, visit } from "../support/fixtures.ts";
import { deadLetters } from "../support/queues.ts";

test.use({ project: "examples" });

test("a message is sent, read and deleted", async ({ page, expectedLogs }) => {
  expectedLogs.push(/400/);
  const dialog = page.getByRole("dialog");
  await visit(page, "/");
  await page.getByRole("navigation", { name: "Main" }).getByRole("link", { name: "Queues" }).click();
  await page.getByRole("button", { name: "Send a message" }).click();
  await dialog.getByLabel("Queue or topic").fill("two words");
  await dialog.getByLabel("Body").fill('{"note": "<b>Zoë</b>"}');
  await dialog.getByRole("button", { name: "Send" }).click();
  await expect(dialog.getByRole("alert")).toContainText("'two words' can't name a queue");
  await expectAccessible(page);
  await dialog.getByLabel("Queue or topic").fill("notes");
  await page.keyboard.press("Enter");

  const active = page.getByRole("row", { name: /^notes/ }).locator("[data-label='Active']");
  await expect(active).toHaveText("1");
  await page.getByRole("button", { name: "<b>Zoë</b>" }).click();
  await expect(dialog).toContainText("application/json");
  await expect(dialog).toContainText("<b>Zoë</b>");
  await page.keyboard.press("Escape");
  await page.getByRole("button", { name: /^Delete message/ }).click();
  await dialog.getByRole("button", { name: "Delete" }).click();
  await expect(active).toHaveText("0");

  await page.getByRole("button", { name: "Delete notes" }).click();
  await dialog.getByRole("button", { name: "Delete" }).click();
  await expect(page.getByText("There is no queue named notes")).toBeVisible();
});

test("messages that nothing will receive show on the overview and lead to their queue", async ({ page, millrace }) => {
  const notice = page.locator(".notice.unreceived");
  await visit(page, "/");
  await expect(notice).toHaveCount(0);
  await millrace.api("POST", "/queues/back-ordres/messages", "hello");
  await expect(notice).toContainText("Did you mean 'back-orders'?");
  await expectAccessible(page);
  await notice.getByRole("link", { name: "back-ordres" }).click();
  await expect(page.getByRole("table", { name: "Messages" })).toContainText("hello");
  await expect(notice).toContainText("Nothing will receive");
  await millrace.api("DELETE", "/queues/back-ordres?force=true");
  await expect(notice).toHaveCount(0);
});

test("dead letters show their reason and are requeued", async ({ page, millrace }) => {
  await deadLetters(millrace, 3);
  await millrace.api("PATCH", "/workflows/invoices", { state: "Disabled" });
  await visit(page, "/queues");
  const row = page.getByRole("row", { name: /^invoices/ });
  await row.locator("[data-label='Dead letters']").getByRole("link", { name: "3" }).click();
  await expect(page.getByRole("table", { name: "Messages" })).toContainText("Unknown customer");
  await expectAccessible(page);
  await page.setViewportSize({ width: 360, height: 740 });
  await expectNoSpill(page);

  await page.getByRole("button", { name: /^Requeue message/ }).first().click();
  await expect(row.locator("[data-label='Active']")).toHaveText("1");
  await page.getByRole("button", { name: "Requeue all" }).click();
  await expect(page.getByRole("dialog")).toContainText("Requeue 2 dead letters?");
  await page.getByRole("dialog").getByRole("button", { name: "Requeue" }).click();
  await expect(row.locator("[data-label='Active']")).toHaveText("3");
  await expect(page.getByText("No such messages")).toBeVisible();
});

test("every message of a deep queue can be reached", async ({ page, millrace }) => {
  await Promise.all(Array.from({ length: 230 }, () => millrace.api("POST", "/queues/deep/messages", "hello")));
  const numbers = page.locator("td.sequence");
  await visit(page, "/queues?queue=deep");
  for (const count of [100, 30]) {
    const before = await numbers.first().innerText();
    await page.getByRole("link", { name: "Next page" }).click();
    await expect(numbers.first()).not.toHaveText(before);
    await expect(numbers).toHaveCount(count);
    await expect(numbers.first()).toBeInViewport();
  }
  await visit(page);
  await expect(page.getByText("30 of 230 messages")).toBeVisible();
  const last = await numbers.last().innerText();
  await page.getByLabel("Order", { exact: true }).selectOption("Newest first");
  await expect(numbers.first()).toHaveText(last);
  await page.getByLabel("Start at number").fill("117");
  await page.keyboard.press("Enter");
  await expect(numbers.first()).toHaveText("117");
  await expectAccessible(page);
});
