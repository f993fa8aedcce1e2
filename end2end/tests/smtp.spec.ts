import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import path from "node:path";
import { Designer } from "../support/designer.ts";
import { test as base, expect, expectAccessible } from "../support/fixtures.ts";
import { REPOSITORY } from "../support/millrace.ts";

const test = base.extend<{ mailpit: { port: string; api: string; certificate: string } }>({
  mailpit: async ({}, use) => {
    const script = spawn(path.join(REPOSITORY, "scripts/mailpit"), ["serve", "starttls"], { stdio: ["pipe", "pipe", "inherit"] });
    const [port = "", api = "", , file = ""] = String(await once(script.stdout, "data")).trim().split(" ");
    await use({ port, api: `http://127.0.0.1:${api}/api/v1`, certificate: await readFile(file, "utf8") });
    script.stdin.end();
  },
});

test("an email gets its form, its card and a connection that is tested by signing in", async ({ page, mailpit }, testInfo) => {
  const designer = new Designer(page);
  const input = (label: string) => designer.dialog.getByLabel(label, { exact: true });
  const expectVerdict = async (text: string) => {
    await designer.button("Test connection").click();
    await expect(designer.dialog.getByRole("status")).toContainText(text);
    await expect(designer.dialog.getByRole("status")).toBeInViewport({ ratio: 1 });
  };
  await designer.create("welcome");
  await designer.add("after the trigger", "Send email", "Greet");
  await designer.button("New connection").click();
  await input("Server").fill("127.0.0.1");
  await input("Port").fill(mailpit.port);
  await input("User name").fill("mailer");
  await input("Password").fill("mistyped");
  await expect(input("Password")).toHaveAttribute("type", "password");
  await expectVerdict("trustedCertificates");
  await input("Trusted certificates").fill(mailpit.certificate);
  await expectVerdict("refused the sign-in: 535");
  await input("Password").fill("hush-hush");
  await expectVerdict(`Signed in to the mail server at 127.0.0.1:${mailpit.port}, over TLS.`);
  await expectAccessible(page);
  await page.screenshot({ path: testInfo.outputPath("connection.png") });
  await designer.button("Create").click();

  await designer.button("Edit connection").click();
  await expect(input("Password")).toHaveValue("");
  await expect(input("Trusted certificates")).toHaveValue(mailpit.certificate.trim());
  await expectVerdict("Signed in");
  await page.keyboard.press("Escape");

  await designer.field("From").fill("shop@example.com");
  await designer.field("To").fill("ann@example.com");
  await designer.field("Subject").fill("Grüße");
  await designer.field("Body").fill("Welcome");
  await expect(designer.card("Greet")).toContainText("Send email · ann@example.com");
  await expect(designer.panel.getByText("Error:")).toHaveCount(0);
  await page.screenshot({ path: testInfo.outputPath("action.png") });
  await designer.run({}, "Succeeded");
  const received: unknown = await (await fetch(`${mailpit.api}/message/latest`)).json();
  expect(received).toMatchObject({ Subject: "Grüße", To: [{ Address: "ann@example.com" }] });
});
