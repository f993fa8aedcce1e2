import type { Page } from "@playwright/test";
import { expect, expectAccessible, expectNoSpill, test, visit } from "../support/fixtures.ts";
import type { Millrace } from "../support/millrace.ts";
import { failOrders, orderPage } from "../support/orders.ts";

const PASSWORD = "correct horse battery";

function addUser(millrace: Millrace, name: string, role: string) {
  return millrace.api("POST", "/users", { name, role, password: PASSWORD });
}

async function signIn(page: Page, name: string, password = PASSWORD) {
  await page.getByLabel("User name").fill(name);
  await page.getByLabel("Password").fill(password);
  await page.getByRole("button", { name: "Sign in" }).click();
}

async function becomeUser(page: Page, millrace: Millrace, name: string, role: string) {
  await addUser(millrace, name, role);
  await page.request.post("/sign-in", { form: { user: name, password: PASSWORD }, maxRedirects: 0 });
}

const press = (page: Page, name: string) => page.getByRole("button", { name, exact: true }).click();

test.describe("signed out", () => {
  test.use({ signedIn: false });

  test("a user signs in and changes their password", async ({ page, millrace, expectedLogs }) => {
    // Requests that are under way at the sign-out are refused.
    expectedLogs.push(/400/, /401/);
    await addUser(millrace, "ana", "operator");
    await visit(page, "/account");
    await signIn(page, "ana", "a guess");
    await expect(page.getByRole("alert")).toContainText("wrong");
    await signIn(page, "ana");
    await expect(page.getByRole("region", { name: "You" })).toContainText("operator");

    await visit(page);
    await press(page, "Change password");
    await page.getByLabel("Current password").fill("a guess");
    await page.getByLabel("New password").fill("a much better password");
    await press(page, "Change");
    await expect(page.getByRole("alert")).toHaveText("The current password is wrong.");
    await page.getByLabel("Current password").fill(PASSWORD);
    await press(page, "Change");
    await expect(page.getByText("Password changed")).toBeVisible();
    await press(page, "Sign out");
    await signIn(page, "ana", "a much better password");
    await expect(page.getByRole("heading", { name: "Overview" })).toBeVisible();
  });
});

test("an admin adds, changes and removes a user, and the audit log tells of it", async ({ page, expectedLogs }) => {
  expectedLogs.push(/400/);
  await visit(page, "/users");
  await expect(page.getByText("No users yet")).toBeVisible();
  await press(page, "Add a user");
  await page.getByLabel("Name").fill("ana");
  await page.getByRole("combobox", { name: "Role" }).selectOption("operator");
  await page.getByLabel("New password").fill("short");
  await press(page, "Add");
  await expect(page.getByRole("alert")).toContainText("from 12 to");
  await expectAccessible(page);
  await page.getByLabel("New password").fill(PASSWORD);
  await press(page, "Add");
  const row = page.getByRole("row", { name: "ana" });
  await expect(row).toContainText("operator");

  await press(page, "Change role: ana");
  await page.getByRole("combobox", { name: "Role" }).selectOption("developer");
  await press(page, "Change");
  await expect(row).toContainText("developer");
  await press(page, "Set password: ana");
  await page.getByLabel("New password").fill("a much better password");
  await page.getByLabel("Revoke their API tokens too").check();
  await press(page, "Set");
  await press(page, "Remove: ana");
  await press(page, "Remove");
  await expect(page.getByText("No users yet")).toBeVisible();

  await page.getByRole("link", { name: "Audit log" }).click();
  await page.getByLabel("Search the audit log").fill("/users/ana");
  await expect(page.locator("tbody tr")).toContainText(["Remove a user", "New password. Tokens revoked", "From operator to developer"]);
  await expect(page.locator("tbody tr")).toHaveCount(3);
});

test("a token is shown once, works, and is revoked", async ({ page, millrace }) => {
  await becomeUser(page, millrace, "ana", "operator");
  await visit(page, "/account");
  await press(page, "New token");
  await page.getByLabel("Label").fill("<b>nightly</b>");
  await expect(page.getByRole("combobox", { name: "Role" }).getByRole("option")).toHaveText(["viewer", "operator"]);
  await press(page, "Create");
  const secret = await page.getByText(/^millrace_/).innerText();
  await expectAccessible(page);
  const status = async () => {
    return (await fetch(`${millrace.url}/manage/me`, { headers: { authorization: `Bearer ${secret}` } })).status;
  };
  expect(await status()).toBe(200);
  await press(page, "Close");
  await press(page, "Revoke: <b>nightly</b>");
  await press(page, "Revoke");
  await expect(page.getByText("No tokens yet")).toBeVisible();
  expect(await status()).toBe(401);
});

test("a viewer sees how runs went, with no data and nothing to change", async ({ page, millrace, backend }) => {
  const [run] = await failOrders(millrace, backend, ["A-1048"]);
  await millrace.api("PUT", "/gates/erp", { limit: 4 });
  await becomeUser(page, millrace, "vic", "viewer");
  const commands = /Resubmit|Resume|Dismiss|Cancel|New |Delete|Disable|Drain|Pause|Edit|publish|copy$|^Run$|Select all|Send/;
  const landmarks = {
    "/": "order-intake › Reserve stock",
    "/runs": "ServiceUnavailable",
    [`${orderPage(run)}?action=Reserve_stock`]: "Inputs and outputs are hidden from viewers.",
    [`${orderPage(run)}?tab=trigger`]: "Messages are hidden from viewers",
    "/workflows": "order-intake",
    "/workflows/order-intake?action=Order_received": "Changing a workflow takes the developer role",
    "/gates": "0 of 4",
    "/workers": "Leader",
    "/queues": "No queues yet",
    "/connections": "No connections",
    "/users": "This takes the admin role, and yours is viewer.",
  };
  for (const [address, landmark] of Object.entries(landmarks)) {
    await visit(page, address);
    await expect(page.getByRole("main")).toContainText(landmark, { useInnerText: true });
    await expect(page.getByRole("button", { name: commands }), address).toHaveCount(0);
    expect(await page.content(), address).not.toMatch(/A-1048|GSK-017|is restarting|sig=/);
  }
  await expect(page.getByRole("link", { name: "Audit log" })).toBeHidden();

  const other = await millrace.trigger("order-intake", { id: "A-2", lines: [] });
  await visit(page, "/runs");
  await expect(page.getByTitle(other)).toBeVisible();
  await page.getByLabel("Find a run by its id").fill(run?.slice(-6) ?? "");
  await expect(page.locator("td.name")).toHaveText([`…${run?.slice(-6)}`]);
});

test("a page that the role may not read doesn't ask again at each change", async ({ page, millrace, backend }) => {
  await becomeUser(page, millrace, "vic", "viewer");
  const asked: string[] = [];
  page.on("request", (request) => asked.push(new URL(request.url()).pathname));
  await visit(page, "/users");
  await failOrders(millrace, backend, ["A-1"]);
  await expect(page.getByTitle("Runs that need attention")).toHaveText("1");
  expect(asked).not.toContain("/manage/users");
});

test("an open page follows a new role, and leaves when its user is removed", async ({ page, millrace, expectedLogs }) => {
  expectedLogs.push(/401/);
  await becomeUser(page, millrace, "ana", "viewer");
  await visit(page, "/gates");
  await expect(page.getByRole("button", { name: "New gate" })).toBeHidden();
  await millrace.api("PATCH", "/users/ana", { role: "operator" });
  await expect(page.getByRole("button", { name: "New gate" })).toBeVisible();
  await millrace.api("DELETE", "/users/ana");
  await expect(page).toHaveURL("/sign-in?next=%2Fgates");
});

test("the API reference shows each route with its role and its schemas", async ({ page }) => {
  await visit(page, "/account");
  await page.getByRole("link", { name: "API reference" }).click();
  const route = page.locator("details", { hasText: "Add a user" });
  await route.locator("summary").click();
  await expect(route).toContainText("admin");
  await route.getByRole("link", { name: "NewUser" }).click();
  await expect(page.locator(":target")).toContainText("password");
  await page.setViewportSize({ width: 360, height: 740 });
  await expectNoSpill(page);
  await expectAccessible(page);
});

test("the pages for users, tokens and the audit log fit a phone", async ({ page, millrace }) => {
  await addUser(millrace, "a".repeat(100), "developer");
  await millrace.api("POST", "/tokens", { label: "b".repeat(100), role: "viewer" });
  await page.setViewportSize({ width: 360, height: 740 });
  for (const address of ["/users", "/account", "/audit"]) {
    await visit(page, address);
    await expect(page.locator("tbody tr").first()).toBeVisible();
    await expectNoSpill(page);
    await expectAccessible(page);
  }
});
