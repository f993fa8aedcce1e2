import { expect } from "@playwright/test";
import type { Millrace } from "./millrace.ts";

function bus(operationId: string, parameters: object): object {
  const serviceProviderId = "/serviceProviders/serviceBus";
  const serviceProviderConfiguration = { connectionName: "bus", operationId, serviceProviderId };
  return { type: "ServiceProvider", inputs: { parameters, serviceProviderConfiguration } };
}

/** Has the workflow `invoices` reject this many messages of the queue `invoices`. It needs the examples' connection. */
export async function deadLetters(millrace: Millrace, count: number): Promise<void> {
  const queueName = "invoices";
  const Reject = bus("deadLetterQueueMessageV2", {
    queueName,
    lockToken: "@triggerBody()['lockToken']",
    deadLetterReason: "Unknown customer",
  });
  const Invoice = { ...bus("peekLockQueueMessagesV2", { queueName }), splitOn: "@triggerOutputs()?['body']" };
  await millrace.publish(queueName, { Reject }, { Invoice });
  for (let number = 1; number <= count; number++) {
    const invoice = { invoice: `R-${2040 + number}`, customer: `C-9${number}`, total: 118.5 * number };
    await millrace.api("POST", `/queues/${queueName}/messages`, invoice);
  }
  const depth = () => millrace.api<{ properties: object }>("GET", `/queues/${queueName}`);
  await expect.poll(depth).toMatchObject({ properties: { deadLettered: count } });
}
