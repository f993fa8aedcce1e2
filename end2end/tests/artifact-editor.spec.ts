import type { Page } from "@playwright/test";
import { Designer } from "../support/designer.ts";
import { expect, expectAccessible, expectNoSpill, test, visit } from "../support/fixtures.ts";

const stylesheet = (body: string) => `<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:output method="text"/><xsl:param name="end"/>
  <xsl:template match="/">
    <xsl:text/>${body}<xsl:text/>
  </xsl:template>
</xsl:stylesheet>
`;
const schema = (type: string) => `<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema">
  <xs:element name="Order"><xs:complexType><xs:sequence>
    <xs:element name="Count" type="${type}"/>
  </xs:sequence></xs:complexType></xs:element>
</xs:schema>`;
const windows = (text: string) => Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`, "utf16le");

function editor(page: Page) {
  const button = (name: string) => page.getByRole("button", { name, exact: true });
  const marked = (region: string) => page.getByRole("region", { name: region }).locator(".marked-line");
  const [text, sample] = [page.getByLabel(/^Text of the/), page.getByLabel("Sample", { exact: true })];
  return { button, text, sample, output: page.getByRole("status", { name: "Output" }), inFile: marked("File"), inSample: marked("Try it") };
}

test("a map is edited from its action, tried, and saved in its own encoding", async ({ page, millrace, expectedLogs }) => {
  const { button, text, sample, output, inFile, inSample } = editor(page);
  const address = "/manage/maps/orders%2FGreet.xslt";
  await page.request.put(address, { data: windows(stylesheet("Größe")), headers: { origin: millrace.url } });
  await millrace.publish("orders", { Map: { type: "Xslt", inputs: { content: "<a/>", map: { name: "orders/greet" } } } });
  await new Designer(page).open("orders", "?action=Map");
  await page.getByRole("link", { name: "Edit and try the map" }).click();
  await expect(text).toHaveValue(stylesheet("Größe"));
  await expect(page.getByText("Saving makes a new version of 1 workflow: orders")).toBeVisible();
  await expect(button("Save")).toBeDisabled();

  await sample.fill("<a>Zoë</a>");
  for (const [body, line] of [['<xsl:value-of select="a["/>', "4"], ["\n<open attribute>", "5"]] as const) {
    await text.fill(stylesheet(body));
    await expect(inFile).toHaveCount(0);
    await button("Try").click();
    await expect(output).toContainText("InvalidMap");
    await expect(inFile).toHaveAttribute("data-line", line);
  }
  expectedLogs.push(/400/);
  await text.fill(stylesheet("\n\n<open attribute>"));
  await button("Save").click();
  await expect(page.getByRole("alert")).toContainText("is not valid XML");
  await expect(inFile).toHaveAttribute("data-line", "6");
  await expectAccessible(page);
  const mended = stylesheet(`<xsl:value-of select="concat('Grüße, ', a, $end)"/>`);
  await text.fill(mended);
  await page.getByText("More inputs").click();
  await page.getByLabel("Parameters").fill("end=!");
  await page.keyboard.press("Control+Enter");
  await expect(output).toHaveText("Grüße, Zoë!", { useInnerText: true });
  await sample.fill("<a>\n<b c></a>");
  await expect(page.getByText("From before your last change")).toBeVisible();
  await button("Try").click();
  await expect(inSample).toHaveAttribute("data-line", "2");

  await visit(page);
  await expect(text).toHaveValue(mended);
  await page.getByRole("navigation", { name: "Main" }).getByRole("link", { name: "Maps and schemas" }).click();
  await page.getByRole("link", { name: "Edit and try orders/Greet.xslt" }).click();
  await expect(text).toHaveValue(mended);
  await expect(sample).toHaveValue("<a>\n<b c></a>");
  const [request] = await Promise.all([page.waitForRequest((it) => it.method() === "PUT"), text.press("Control+s")]);
  expect(request.headers()["if-match"]).toMatch(/^".+"$/);
  await expect(page.getByText("Not saved", { exact: true })).toBeHidden();
  expect(await (await page.request.get(`${address}/content`)).body()).toEqual(windows(mended));
  expect(await millrace.api("GET", "/workflows/orders")).toHaveProperty("version", "2");
  await page.setViewportSize({ width: 390, height: 800 });
  await expectNoSpill(page);
});

test("a colleague's save is followed, and never overwritten unseen", async ({ page, millrace, expectedLogs }) => {
  const { button, text } = editor(page);
  const theirs = (text: string) => millrace.api("PUT", "/maps/Note.liquid/text", { text });
  const saved = async () => (await millrace.api<{ text: string }>("GET", "/maps/Note.liquid/text")).text;
  await theirs("one");
  await visit(page, "/artifacts/maps?name=Note.liquid");
  await expect(text).toHaveValue("one");
  await theirs("two");
  await expect(text).toHaveValue("two");

  await text.fill("mine");
  await theirs("three");
  await expect(page.getByRole("alert")).toContainText(/Someone else has saved.*- three.*\+ mine/);
  await visit(page);
  await expect(text).toHaveValue("mine");
  await expect(button("Save")).toBeDisabled();
  await expectAccessible(page);
  await button("Keep mine").click();

  // This one lands between the press of Save and its request.
  expectedLogs.push(/412/);
  await page.route("**/Note.liquid/text", async (route) => {
    if (route.request().method() === "PUT") await theirs("four");
    await route.continue();
  }, { times: 1 });
  await button("Save").click();
  await expect(page.getByRole("alert")).toContainText("- four");
  expect(await saved()).toBe("four");
  await button("Keep mine").click();
  await button("Save").click();
  await expect.poll(saved).toBe("mine");

  await text.fill("a slip");
  await button("Discard changes").click();
  await button("Discard").click();
  await visit(page);
  await expect(text).toHaveValue("mine");
});

test("a new schema is tried in each way, with errors at their lines", async ({ page, millrace }) => {
  const { button, text, sample, output, inFile, inSample } = editor(page);
  await visit(page, "/artifacts");
  await button("Write a new one").click();
  await page.getByRole("dialog").getByLabel("Name").fill("Order");
  await page.getByRole("dialog").getByLabel("Kind").selectOption("Schema");
  await button("Open the editor").click();
  await text.fill(schema("xs:whole"));
  await sample.fill("<Order>\n<Count>x</Count></Order>");
  await button("Try").click();
  await expect(inFile).toHaveAttribute("data-line", "3");
  await expect(inSample).toHaveCount(0);
  await text.fill(schema("xs:int"));
  await button("Try").click();
  await expect(inSample).toHaveAttribute("data-line", "2");
  await expect(output.getByRole("listitem")).toHaveText([/^Line 2, column 1/]);

  const buffer = windows("<Order>\n<Count>3</Count></Order>");
  await page.getByLabel("Use a file").setInputFiles({ name: "order.xml", mimeType: "text/xml", buffer });
  await expect(page.getByText("The sample is the file order.xml")).toBeVisible();
  await button("Try").click();
  await expect(output).toHaveText("The sample is valid.", { useInnerText: true });
  await button("Type one instead").click();
  await page.getByLabel("Action").selectOption("Compose XML");
  await button("Try").click();
  await expect(output).toContainText("The sample is not valid JSON");
  await sample.fill('{"Count": 4}');
  await button("Try").click();
  await expect(output).toContainText("<Count>4</Count>");
  await button("Save").click();
  await expect(button("Save")).toBeDisabled();
  await expect.poll(() => millrace.list("/artifacts")).toMatchObject([{ name: "Order.xsd", type: "schemas" }]);
});

test("changes that the browser has no room for outlast a stray click, and a reload asks first", async ({ page }) => {
  const { text } = editor(page);
  await visit(page, "/artifacts/maps?name=Large.liquid");
  await page.evaluate(() => {
    for (let size = 1 << 22, key = 0; size >= 1; key++) {
      try {
        localStorage.setItem(String(key), "x".repeat(size));
      } catch {
        size = Math.floor(size / 2);
      }
    }
  });
  await text.fill("precious");
  await expect(page.getByText("The browser has no room")).toBeVisible();
  await page.getByRole("navigation", { name: "Main" }).getByRole("link", { name: "Runs" }).click();
  await expect(text).toBeHidden();
  await page.goBack();
  await expect(text).toHaveValue("precious");
  const [dialog] = await Promise.all([page.waitForEvent("dialog"), page.close({ runBeforeUnload: true })]);
  expect(dialog.type()).toBe("beforeunload");
  await dialog.accept();
});

test.describe("with a project", () => {
  test.use({ project: "examples" });

  test("a project's schema can be tried, but not saved", async ({ page }) => {
    const { button, text, sample, output } = editor(page);
    await visit(page, "/artifacts/schemas?name=Invoices.xsd");
    await text.fill((await text.inputValue()).replace('"Customer"', '"Client"'));
    await sample.fill("7;Ada;1.50\n8;Bo;2\n");
    await button("Try").click();
    await expect(output).toContainText("<Client>Bo</Client>");
    await expect(page.getByText("It comes from the project folder")).toBeVisible();
    await expect(button("Save")).toBeDisabled();
  });
});
