import { expect, expectAccessible, test, visit } from "../support/fixtures.ts";
import { after, post } from "../support/orders.ts";

test("a failure counts as handled only when somebody has handled it", async ({ page, millrace, backend }) => {
  backend.answer = () => 500;
  const answer = { type: "Response", kind: "Http", inputs: { statusCode: 200 }, ...after("Call_out") };
  const call = (id: string) => ({ type: "Workflow", inputs: { host: { workflow: { id } }, retryPolicy: { type: "none" } } });
  await millrace.publish("bottom", { Call_out: post(backend.url, {}), Answer: answer });
  await millrace.publish("middle", { Call_out: call("bottom"), Answer: answer });
  await millrace.publish("top", { Call_out: call("middle") });
  const definition = { triggers: { Request: { type: "Request" } }, actions: { Call_out: post(backend.url, {}) } };
  await millrace.api("PUT", "/workflows/quote", { kind: "Stateless", definition });
  await millrace.trigger("quote");
  await millrace.trigger("top");
  await millrace.idle();

  const failures = page.getByRole("region", { name: "Failures" });
  const toHandle = (workflow: string) => failures.getByRole("row", { name: `${workflow} ›` }).locator(".open");
  await visit(page, "/");
  await expect(toHandle("top")).toHaveText("1 run");
  await expect(toHandle("middle")).toHaveText("1 via parent");
  await expect(toHandle("bottom")).toHaveText("1 via parent");
  await expect(toHandle("quote")).toHaveText("1 not kept");
  await expectAccessible(page);

  await failures.getByRole("button", { name: "Dismiss…" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Dismiss 1 run" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Done" }).click();
  for (const workflow of ["top", "middle", "bottom"]) await expect(toHandle(workflow)).toHaveText("None");
  await expect(toHandle("quote")).toHaveText("1 not kept");
});
