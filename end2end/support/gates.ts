import type { Backend } from "./backend.ts";
import { expect } from "./fixtures.ts";
import type { Millrace } from "./millrace.ts";
import { post } from "./orders.ts";

interface Gate {
  properties: { limit: number; paused: boolean; rate?: object; hosts: string[]; held: number; waiting: number };
}

export async function gate(millrace: Millrace, name: string): Promise<Gate["properties"]> {
  return (await millrace.api<Gate>("GET", `/gates/${name}`)).properties;
}

/** Publishes a workflow whose one action calls the back end through a gate. */
export function publishGated(millrace: Millrace, backend: Backend, workflow: string, name: string, action = "Book_order") {
  return millrace.publish(workflow, { [action]: { ...post(`${backend.url}/book`, {}), metadata: { millrace: { gate: name } } } });
}

/** Starts a run of each workflow, each once the one before has reached the gate, which must let none finish. */
export async function queueUp(millrace: Millrace, name: string, workflows: string[]): Promise<string[]> {
  const arrived = async () => {
    const { held, waiting } = await gate(millrace, name);
    return held + waiting;
  };
  const before = await arrived();
  const runs = [];
  for (const workflow of workflows) {
    runs.push(await millrace.trigger(workflow));
    await expect.poll(arrived).toBe(before + runs.length);
  }
  return runs;
}
