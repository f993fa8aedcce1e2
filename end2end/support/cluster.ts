import { execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { test as base } from "./fixtures.ts";
import { Millrace, REPOSITORY } from "./millrace.ts";

const SECRET_KEY = "end2end-secret-key-0123456789abcdef0123456789abcdef";
const SCRIPT = path.join(REPOSITORY, "scripts/postgres");

interface Fixtures {
  /** Starts one more worker on the test's database. */
  startWorker: (name: string, ...flags: string[]) => Promise<Millrace>;
}

interface SharedFixtures {
  /** The URL of the PostgreSQL server that the tests of this process share. */
  postgres: string;
}

/** Tests that each have a PostgreSQL database. The browser talks to the worker `north:7071`. */
export const test = base.extend<Fixtures, SharedFixtures>({
  postgres: [
    // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's dependencies from this pattern.
    async ({}, use) => {
      const script = spawn(SCRIPT, ["serve"], { stdio: ["pipe", "pipe", "inherit"] });
      const [line] = (await once(createInterface(script.stdout), "line")) as [string];
      await use(line.slice(0, line.indexOf(" ")));
      script.stdin.end();
      await once(script, "exit");
    },
    { scope: "worker" },
  ],

  startWorker: async ({ postgres }, use) => {
    const database = randomUUID();
    execFileSync(SCRIPT, ["sql", postgres, `CREATE DATABASE "${database}"`]);
    const folder = await mkdtemp(path.join(tmpdir(), "millrace-"));
    const shared = ["--database", new URL(database, postgres).href, "--data", path.join(folder, "worker")];
    const workers: Millrace[] = [];
    await use(async (name, ...flags) => {
      const worker = new Millrace([...shared, "--worker", name, ...flags], { MILLRACE_SECRET_KEY: SECRET_KEY });
      workers.push(worker);
      await worker.start();
      return worker;
    });
    await Promise.all(workers.map((worker) => worker.stop()));
    await rm(folder, { recursive: true });
  },

  millrace: async ({ startWorker }, use) => use(await startWorker("north:7071")),
});
