import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

export interface Call {
  path: string;
  body: string;
  /** What the back end answered. */
  status: number;
}

/** A back end for workflows to call, which records every call. */
export class Backend {
  url = "";
  readonly calls: Call[] = [];
  /** Chooses each answer's status. */
  answer: (path: string, body: string) => number = () => 200;
  private held = Promise.resolve();

  private readonly server = createServer((request, response) => {
    void text(request).then(async (body) => {
      const path = request.url ?? "";
      const status = this.answer(path, body);
      this.calls.push({ path, body, status });
      await this.held;
      response.writeHead(status, { "content-type": "application/json" });
      response.end(JSON.stringify(status < 400 ? { accepted: true } : { message: "The service is restarting" }));
    });
  });

  async start(): Promise<void> {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  /** From now on, answers 400 to the calls whose body holds this text. */
  refuse(text: string, path?: string): void {
    this.answer = (called, body) => (body.includes(text) && (path ?? called) === called ? 400 : 200);
  }

  /** Calls are recorded but not answered, until the function that this returns is called. */
  hold(): () => void {
    let release: () => void;
    this.held = new Promise((resolve) => (release = resolve));
    return () => release();
  }

  stop(): void {
    this.server.close();
    this.server.closeAllConnections();
  }

  /** The bodies of the calls to `path` that succeeded, sorted. */
  accepted(path: string): string[] {
    return this.calls
      .filter((call) => call.path === path && call.status < 400)
      .map((call) => call.body)
      .sort();
  }
}
