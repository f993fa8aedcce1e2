import { expect, expectAccessible, expectNoSpill, test, visit } from "../support/fixtures.ts";
import { ADMIN_TOKEN } from "../support/millrace.ts";
import { failOrders, orderPage, placeOrder } from "../support/orders.ts";

test.describe("signed out", () => {
  test.use({ signedIn: false });

  test("signing in leads to the page that was asked for", async ({ page }) => {
    const signIn = async (token: string) => {
      await page.getByLabel("Admin token").fill(token);
      await page.getByRole("button", { name: "Sign in" }).click();
    };
    await visit(page, "/runs?attention=true");
    await expectAccessible(page);
    await signIn("a guess");
    await expect(page.getByRole("alert")).toContainText("wrong");
    await signIn(ADMIN_TOKEN);
    await expect(page.getByText("Nothing needs attention")).toBeVisible();
  });
});

test("signing out leads to one sign-in page, though the page's requests are refused", async ({ page, millrace, expectedLogs }) => {
  expectedLogs.push(/401/);
  await visit(page, "/runs");
  const refusal = page.waitForResponse((response) => response.status() === 401 && response.url().includes("/manage/runs"));
  // The session has ended before the browser hears so. Here the page reads again in between.
  await page.route("/sign-out", async (route) => {
    const response = await route.fetch({ maxRedirects: 0 });
    await millrace.api("PUT", "/gates/erp", { limit: 1 });
    await (await refusal).finished();
    await route.fulfill({ response });
  });
  await page.getByRole("button", { name: "Sign out" }).click();
  await expect(page.getByLabel("Admin token")).toBeVisible();
  await expect(page).toHaveURL("/sign-in");
});

test("a session that has ended leads to the sign-in page", async ({ page, context, expectedLogs }) => {
  expectedLogs.push(/401/);
  await visit(page, "/runs");
  await context.clearCookies();
  // One of the page's own requests may have noticed already, and be taking it away.
  const wake = () => document.dispatchEvent(new Event("visibilitychange", { bubbles: true }));
  await page.evaluate(wake).catch(() => undefined);
  await expect(page).toHaveURL("/sign-in?next=%2Fruns");
});

test("pages arrive with their data, before any script runs", async ({ page, millrace, backend }) => {
  const [run] = await failOrders(millrace, backend, ["A-1"]);
  const html = async (address: string) => (await page.request.get(address)).text();
  expect(await html("/")).toContain("order-intake › Reserve stock");
  expect(await html("/runs")).toContain(`Select run ${run}`);
  expect(await html(orderPage(run))).toContain('data-action="Reserve_stock"');
});

test("a lost connection is announced, and the page catches up", async ({ page, millrace, backend, expectedLogs }) => {
  expectedLogs.push(/net::ERR_/);
  await failOrders(millrace, backend, ["A-1"]);
  await visit(page, "/runs");
  await millrace.stop();
  await expect(page.getByText("The connection to the server is lost")).toBeVisible();
  await expect(page.locator("td.tracking")).toHaveText(["A-1"]);

  await millrace.start();
  await placeOrder(millrace, "A-2");
  await expect(page.locator("td.tracking")).toHaveText(["A-2", "A-1"]);
  await expect(page.getByText("The connection to the server is lost")).toBeHidden();
});

test("a run or a page that doesn't exist says so", async ({ page, expectedLogs }) => {
  expectedLogs.push(/404/);
  await visit(page, "/workflows/gone/runs/1");
  await expect(page.getByRole("alert")).toContainText("Not found");
  await expectAccessible(page);
  await visit(page, "/nowhere");
  await expect(page.getByText("There is no page at this address")).toBeVisible();
});

test("the monitor fits a phone", async ({ page, millrace, backend }) => {
  const [run] = await failOrders(millrace, backend, ["A-".repeat(60)]);
  await page.setViewportSize({ width: 360, height: 740 });
  for (const address of ["/", "/workflows", "/runs", orderPage(run), `${orderPage(run)}?tab=timeline`]) {
    await visit(page, address);
    await expectNoSpill(page);
    await expectAccessible(page);
  }
});

test("on a phone the navigation takes one row, and a menu has the other pages", async ({ page, millrace, backend }) => {
  await failOrders(millrace, backend, ["A-1"]);
  await page.setViewportSize({ width: 320, height: 640 });
  await visit(page, "/");
  const navigation = page.getByRole("navigation", { name: "Main" });
  const more = navigation.getByRole("button", { name: "More" });
  await expect(navigation.getByRole("link")).toHaveText(["Overview", "Workflows", "Runs1"]);
  expect((await navigation.boundingBox())?.height).toBeLessThan(50);

  await more.press("Enter");
  await expect(navigation.getByRole("button", { name: "Sign out" })).toBeInViewport();
  await expectAccessible(page);
  await navigation.getByRole("link", { name: "Gates" }).click();
  await expect(page.getByRole("heading", { name: "Gates", level: 1 })).toBeVisible();
  await expect(navigation.getByRole("link")).toHaveCount(3);
  await expect(more).toHaveAttribute("aria-current", "true");
});
