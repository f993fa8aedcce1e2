import path from "node:path";
import type { Page } from "@playwright/test";
import { test as onCluster } from "../support/cluster.ts";
import { expect, test, visit } from "../support/fixtures.ts";
import { publishGated, queueUp } from "../support/gates.ts";
import { REPOSITORY } from "../support/millrace.ts";
import { post } from "../support/orders.ts";
import { deadLetters } from "../support/queues.ts";

async function save(page: Page, name: string): Promise<void> {
  await expect(page.locator(".loading")).toHaveCount(0);
  await page.screenshot({ path: path.join(REPOSITORY, "docs/images", `${name}.png`), animations: "disabled" });
}

test("the gates", async ({ page, millrace, backend }) => {
  await millrace.api("PUT", "/gates/crm", { limit: 20, rate: { count: 600, per: "1m" }, hosts: ["crm.example.com"] });
  await millrace.api("PUT", "/gates/erp", { limit: 4, hosts: ["erp.example.com:8443"] });
  await millrace.api("PUT", "/gates/warehouse", { limit: 2 });
  await millrace.api("POST", "/gates/warehouse/pause");
  await publishGated(millrace, backend, "order-intake", "erp");
  await publishGated(millrace, backend, "invoice-export", "erp", "Post_invoice");
  const callers = (count: number) => Array.from({ length: count }, (_, index) => (index % 3 ? "order-intake" : "invoice-export"));

  const release = backend.hold();
  await queueUp(millrace, "erp", callers(30));
  release();
  await millrace.idle();
  backend.hold();
  await queueUp(millrace, "erp", callers(10));
  await visit(page, "/gates?gate=erp");
  await expect(page.getByRole("region", { name: "Queue" })).toContainText("6 calls");
  await save(page, "gates");
});

onCluster("the workers", async ({ page, millrace, startWorker, backend }) => {
  await millrace.publish("order-intake", { Book_order: post(`${backend.url}/book`, {}) });
  backend.hold();
  const loads = [[millrace, 9], [await startWorker("south:7071"), 5], [await startWorker("west:7071"), 2]] as const;
  for (const [worker, runs] of loads) {
    for (let run = 0; run < runs; run++) await worker.trigger("order-intake");
  }
  await expect.poll(() => backend.calls).toHaveLength(16);
  await millrace.api("POST", "/workers/west:7071/drain", { time: "30m" });
  await page.setViewportSize({ width: 1440, height: 320 });
  await visit(page, "/workers");
  await expect(page.locator("[data-label='Jobs in flight']").filter({ hasText: /^0$/ })).toHaveCount(0);
  await save(page, "workers");
});

test.describe(() => {
  test.use({ project: "examples" });

  test("the queues", async ({ page, millrace }) => {
    await deadLetters(millrace, 4);
    await millrace.api("PUT", "/queues/events%2Fsubscriptions%2Fbilling", {});
    for (let event = 0; event < 12; event++) await millrace.api("POST", "/queues/events/messages", { event });
    await page.setViewportSize({ width: 1440, height: 620 });
    await visit(page, "/queues?queue=invoices&state=deadLettered");
    await expect(page.getByText("Unknown customer")).toHaveCount(4);
    await save(page, "queues");
  });
});
