import { test } from "../support/cluster.ts";
import { expect, expectAccessible, expectNoSpill, visit } from "../support/fixtures.ts";

test("the Workers page follows other workers as they come, drain and are lost", async ({ page, startWorker }) => {
  const name = `${"south.".repeat(12)}example.com:7071`;
  const row = page.getByRole("row", { name });
  await visit(page, "/workers");
  const south = await startWorker(name, "--lease-time", "6s");
  await row.getByRole("button", { name: /^Drain/ }).click();
  await expect(page.getByRole("dialog")).not.toContainText("last active worker");
  await page.keyboard.press("Enter");
  await expect(row).toContainText("Drained");
  expect((await fetch(`${south.url}/readyz`)).status).toBe(503);

  await row.getByRole("button", { name: /^Activate/ }).click();
  await expect(row).toContainText("Active");
  await south.stop();
  await expect(row).toContainText("Lost");
  await expect(row.getByRole("button")).toHaveCount(0);
  await page.setViewportSize({ width: 360, height: 740 });
  await expectNoSpill(page);
  await expectAccessible(page);
});
