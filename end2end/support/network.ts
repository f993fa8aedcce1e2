import { type Page, expect } from "@playwright/test";

/** The next write reaches the server, but its reply doesn't reach the page. */
export async function loseNextReply(page: Page): Promise<void> {
  let isIntercepting = false;
  let isLost = false;
  await page.route("**/manage/**", async (route) => {
    isIntercepting = true;
    if (isLost || !("idempotency-key" in route.request().headers())) return route.fallback();
    isLost = true;
    await route.fetch();
    await route.abort();
  });
  // A page that is open already may send a request past a route that has just been added.
  const probe = () => page.evaluate(() => fetch("/manage/me").then((reply) => reply.text())).then(() => isIntercepting);
  await expect.poll(probe).toBe(true);
}
