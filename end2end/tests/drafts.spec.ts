import type { Page } from "@playwright/test";
import { compose, Designer, type WorkflowFile } from "../support/designer.ts";
import { test as base, expect, expectAccessible, visit } from "../support/fixtures.ts";

const PASSWORD = "correct horse battery";
const DRAFT = "**/manage/drafts/orders";

function signIn(page: Page, user: string) {
  return page.request.post("/sign-in", { form: { user, password: PASSWORD }, maxRedirects: 0 });
}

/** `ada` and `elsewhere` are her designer on two machines. */
const test = base.extend<{ ada: Designer; elsewhere: Designer }>({
  ada: async ({ page, millrace }, use) => {
    await millrace.publish("orders", { Note: compose("published") });
    for (const [name, role] of Object.entries({ ada: "developer", bob: "developer", oda: "operator" })) {
      await millrace.api("POST", "/users", { name, role, password: PASSWORD });
    }
    await signIn(page, "ada");
    await use(new Designer(page));
  },
  elsewhere: async ({ browser, baseURL, ada }, use) => {
    const context = await browser.newContext({ baseURL, viewport: ada.page.viewportSize() });
    const page = await context.newPage();
    await signIn(page, "ada");
    await use(new Designer(page));
    await context.close();
  },
});

const header = (designer: Designer) => designer.page.locator(".page-header");
const noted = (text: string) => ({ actions: { Note: { inputs: text } } });

test("a draft follows its user to another machine, and a colleague only learns that it exists", async ({ page, ada, elsewhere }) => {
  await ada.open("orders", "?action=Note");
  await ada.field("Value").fill("begun here");
  await expect(header(ada)).toContainText("Draft of v1 · saved");
  await elsewhere.open("orders", "?action=Note");
  await expect(elsewhere.field("Value")).toHaveValue("begun here");
  await elsewhere.field("Value").fill("ended there");
  await expect(ada.card("Note")).toContainText("ended there");

  await signIn(page, "bob");
  await ada.open("orders");
  await expect(page.getByText(/^ada \(.*\) has a draft of this workflow/)).toBeVisible();
  await expect(ada.card("Note")).toContainText("published");
  await visit(page, "/workflows");
  await expect(page.getByText("1 other draft")).toHaveAttribute("title", "ada");
  await elsewhere.publish(2);
  await expect(page.getByText("1 other draft")).toBeHidden();
});

for (const [choice, kept] of [["Keep this one", "on the train"], ["Take the other", "at the desk"]] as const) {
  test(`when two machines change a draft apart, the user chooses: ${choice}`, async ({ page, ada, elsewhere, expectedLogs }) => {
    expectedLogs.push(/ERR_FAILED/);
    await page.route(DRAFT, (route) => route.fallback());
    await ada.open("orders", "?action=Note");
    await page.route(DRAFT, (route) => route.abort());
    await ada.field("Value").fill("on the train");
    await expect(header(ada)).toContainText("not saved");
    await elsewhere.open("orders", "?action=Note");
    await elsewhere.field("Value").fill("at the desk");
    await elsewhere.expectDraft(noted("at the desk"));

    await page.unroute(DRAFT);
    await page.getByText("How this one differs").click();
    await expect(page.locator(".diff .added")).toContainText("on the train");
    await elsewhere.expectDraft(noted("at the desk"));
    await expectAccessible(page);
    await ada.button(choice).click();
    for (const designer of [ada, elsewhere]) await expect(designer.card("Note")).toContainText(kept);
    await ada.expectDraft(noted(kept));
  });
}

test("changes made while the server is away outlast the tab, and only their author gets them", async ({ page, context, ada, millrace, expectedLogs }) => {
  expectedLogs.push(/ERR_/);
  await ada.open("orders", "?action=Note");
  await millrace.stop();
  await ada.field("Value").fill("while it was away");
  await expect(page.getByText("This browser keeps them until then")).toBeVisible();
  await page.close();
  await millrace.start();

  const later = new Designer(await context.newPage());
  await signIn(later.page, "bob");
  await later.open("orders");
  await expect(header(later)).toContainText("Version 1");
  await signIn(later.page, "ada");
  await visit(later.page, "/");
  await expect.poll(() => millrace.list("/drafts")).toMatchObject([{ user: "ada" }]);
  await later.open("orders");
  await expect(later.card("Note")).toContainText("while it was away");
});

test("a save whose reply is lost is no conflict with the next", async ({ page, ada, millrace, expectedLogs }) => {
  expectedLogs.push(/ERR_FAILED/);
  let isLost = false;
  await page.route(DRAFT, async (route) => {
    if (route.request().method() !== "PUT" || isLost) return route.fallback();
    isLost = true;
    await route.fetch();
    await ada.field("Value").fill("second");
    await route.abort();
  });
  await ada.open("orders", "?action=Note");
  await ada.field("Value").fill("first");
  await ada.expectDraft(noted("second"));
  await expect(header(ada)).toContainText("· saved");
  expect(await millrace.list("/drafts")).toHaveLength(1);
});

test("the drafts that a browser holds from before are offered to a developer, and given to nobody", async ({ page, ada, millrace }) => {
  const { definition } = await millrace.api<WorkflowFile>("GET", "/workflows/orders");
  const source = JSON.stringify({ definition: { ...definition, actions: { Note: compose("left behind") } } });
  await signIn(page, "oda");
  await visit(page, "/workflows");
  await page.evaluate((source) => {
    localStorage.setItem("millrace.draft.orders", JSON.stringify({ base: "1", source, unparsed: null }));
    localStorage.setItem("millrace.draft.junk", JSON.stringify({ base: null, source: "{}", unparsed: null }));
  }, source);
  await visit(page);
  await expect(page.getByText("before drafts had an owner")).toBeHidden();

  await signIn(page, "ada");
  await visit(page);
  await ada.button("Review junk").click();
  await ada.button("Delete it for good").click();
  await ada.open("orders");
  await expect(ada.card("Note")).toContainText("published");
  await ada.button("Review orders").click();
  await expect(ada.dialog).toContainText("left behind");
  await expectAccessible(page);
  await ada.button("Make it my draft").click();
  await expect(ada.card("Note")).toContainText("left behind");
  await expect(header(ada)).toContainText("Draft of v1 · saved");
  expect(await page.evaluate(() => localStorage.length)).toBe(0);
});
