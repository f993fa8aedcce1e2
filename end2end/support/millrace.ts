import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import path from "node:path";
import { expect } from "@playwright/test";

export const ADMIN_TOKEN = "end2end-admin-token-0123456789abcdef";
export const REPOSITORY = path.resolve(import.meta.dirname, "../..");

const BINARY = process.env.MILLRACE_BIN ?? path.join(REPOSITORY, "target/debug/millrace");

export interface Run {
  name: string;
  properties: { status: string; disposition?: string; workflow: { name: string } };
}

/** The real binary, on a free port. */
export class Millrace {
  url = "";
  /** Everything that it has printed. */
  output = "";
  private process?: ChildProcess;

  constructor(
    private readonly flags: string[],
    private readonly variables: Record<string, string> = {},
  ) {}

  /** After `stop`, it starts again at the same address. */
  async start(): Promise<void> {
    const listen = this.url ? new URL(this.url).host : "127.0.0.1:0";
    const flags = ["--listen", listen, "--allow-host", "127.0.0.1", ...this.flags];
    const env = { ...process.env, ...this.variables, MILLRACE_ADMIN_TOKEN: ADMIN_TOKEN };
    const child = spawn(BINARY, ["serve", ...flags], { env });
    this.process = child;
    this.output = "";
    this.url = await new Promise((resolve, reject) => {
      const read = (chunk: Buffer) => {
        this.output += chunk.toString();
        const address = /(http:\/\/127\.0\.0\.1:\d+)\D/.exec(this.output)?.[1];
        if (address) resolve(address);
      };
      child.stdout.on("data", read);
      child.stderr.on("data", read);
      child.on("error", reject);
      child.on("close", () => reject(new Error(`millrace ended early:\n${this.output}`)));
    });
    await expect(async () => expect((await fetch(`${this.url}/healthz`)).ok).toBe(true)).toPass();
  }

  async stop(): Promise<void> {
    if (this.process?.kill("SIGKILL")) await once(this.process, "exit");
  }

  /** Calls the management API as the admin, and throws if it refuses. */
  async api<T>(method: string, route: string, body?: unknown): Promise<T> {
    const response = await fetch(`${this.url}/manage${route}`, {
      method,
      headers: { authorization: `Bearer ${ADMIN_TOKEN}`, "content-type": "application/json" },
      body: body === undefined ? undefined : JSON.stringify(body),
    });
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${route} answered ${response.status}: ${text}`);
    return (text ? JSON.parse(text) : undefined) as T;
  }

  async list<T>(route: string): Promise<T[]> {
    return (await this.api<{ value: T[] }>("GET", route)).value;
  }

  /** Publishes a stateful workflow, with a Request trigger unless others are given. */
  async publish(name: string, actions: object, triggers: object = { Request: { type: "Request", kind: "Http" } }) {
    const $schema =
      "https://schema.management.azure.com/providers/Microsoft.Logic/schemas/2016-06-01/workflowdefinition.json#";
    const definition = { $schema, contentVersion: "1.0.0.0", triggers, actions };
    await this.api("PUT", `/workflows/${name}`, { kind: "Stateful", definition });
  }

  /** Starts a run and gives its name, which is empty if the trigger didn't fire. */
  async trigger(workflow: string, body: unknown = {}): Promise<string> {
    const start = { body: JSON.stringify(body) };
    const started = await this.api<{ runs: string[] }>("POST", `/workflows/${workflow}/runs`, start);
    return started.runs[0] ?? "";
  }

  async runs(filter: Record<string, string> = {}): Promise<Run[]> {
    const query = new URLSearchParams({ $top: "250", ...filter });
    return (await this.api<{ value: Run[] }>("GET", `/runs?${query.toString()}`)).value;
  }

  /** Waits until no run is open. */
  async idle(): Promise<void> {
    await expect.poll(() => this.runs({ open: "true" })).toEqual([]);
  }
}
