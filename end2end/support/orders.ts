import type { Backend } from "./backend.ts";
import type { Millrace } from "./millrace.ts";

export const after = (action: string, ...statuses: string[]) => ({
  runAfter: { [action]: statuses.length > 0 ? statuses : ["Succeeded"] },
});

export const post = (uri: string, body: unknown, retryPolicy: object = { type: "none" }) => ({
  type: "Http",
  inputs: { method: "POST", uri, body, retryPolicy },
});

/** Charges for an order, then reserves each of its lines and books the delivery. */
export async function publishOrders(millrace: Millrace, backend: Backend, retryPolicy?: object): Promise<void> {
  const order = "@triggerBody()['id']";
  const reservation = { order, sku: "@item()" };
  const actions = {
    Take_payment: { ...post(`${backend.url}/pay`, { order }), metadata: { millrace: { checkpoint: true } } },
    For_each_line: {
      type: "Foreach",
      foreach: "@triggerBody()['lines']",
      actions: { Reserve_stock: post(`${backend.url}/reserve`, reservation, retryPolicy) },
      ...after("Take_payment"),
    },
    Book_delivery: { ...post(`${backend.url}/deliver`, { order }), ...after("For_each_line") },
    Confirm: { type: "Response", kind: "Http", inputs: { statusCode: 200 }, ...after("Book_delivery") },
    Alert_operations: { ...post(`${backend.url}/alert`, { order }), ...after("For_each_line", "Failed", "TimedOut") },
  };
  const trigger = { type: "Request", kind: "Http", correlation: { clientTrackingId: order } };
  await millrace.publish("order-intake", actions, { Order_received: trigger });
}

export function placeOrder(millrace: Millrace, id: string, lines = ["BRK-220", "GSK-017", "BLT-008"]): Promise<string> {
  return millrace.trigger("order-intake", { id, lines });
}

/** The back end refuses to reserve gaskets, until the function that this returns is called. */
export function breakGaskets(backend: Backend): () => void {
  backend.answer = (path, body) => (path === "/reserve" && body.includes("GSK") ? 503 : 200);
  return () => {
    backend.answer = () => 200;
  };
}

/** Publishes the workflow and fails an order for each id. Gives the runs' names, and leaves the back end mended. */
export async function failOrders(millrace: Millrace, backend: Backend, ids: string[], lines?: string[]) {
  await publishOrders(millrace, backend);
  const mend = breakGaskets(backend);
  const runs = [];
  for (const id of ids) runs.push(await placeOrder(millrace, id, lines));
  await millrace.idle();
  mend();
  return runs;
}

export const orderIds = (count: number) => Array.from({ length: count }, (_, index) => `A-${10_001 + index}`);

export const orderPage = (run = "") => `/workflows/order-intake/runs/${run}`;

export const WAIT_AN_HOUR = { Cool_off: { type: "Wait", inputs: { interval: { count: 1, unit: "Hour" } } } };
