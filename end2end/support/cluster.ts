import { execFileSync } from "node:child_process";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { test as base } from "./fixtures.ts";
import { Millrace, REPOSITORY } from "./millrace.ts";

const SECRET_KEY = "end2end-secret-key-0123456789abcdef0123456789abcdef";

const postgres = (...command: string[]) =>
  execFileSync(path.join(REPOSITORY, "scripts/postgres"), command, { encoding: "utf8" }).trim();

interface Fixtures {
  /** Starts one more worker on the test's database. */
  startWorker: (name: string, ...flags: string[]) => Promise<Millrace>;
}

/** Tests on a throw-away PostgreSQL. The browser talks to the worker `north:7071`. */
export const test = base.extend<Fixtures>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's dependencies from this pattern.
  startWorker: async ({}, use) => {
    const folder = await mkdtemp(path.join(tmpdir(), "millrace-"));
    const shared = ["--database", postgres("start", folder), "--data", path.join(folder, "worker")];
    const workers: Millrace[] = [];
    await use(async (name, ...flags) => {
      const worker = new Millrace([...shared, "--worker", name, ...flags], { MILLRACE_SECRET_KEY: SECRET_KEY });
      workers.push(worker);
      await worker.start();
      return worker;
    });
    await Promise.all(workers.map((worker) => worker.stop()));
    postgres("crash", folder);
    await rm(folder, { recursive: true });
  },

  millrace: async ({ startWorker }, use) => use(await startWorker("north:7071")),
});
