import type { Locator, Page } from "@playwright/test";
import { expect, visit } from "./fixtures.ts";

export interface Action {
  type: string;
  inputs?: unknown;
  runAfter?: Record<string, string[]>;
  actions?: Record<string, Action>;
  [key: string]: unknown;
}

export interface WorkflowFile {
  kind: string;
  definition: { actions: Record<string, Action>; triggers: Record<string, Action>; [key: string]: unknown };
}

export function compose(inputs: unknown, after?: string): Action {
  return { type: "Compose", inputs, runAfter: after ? { [after]: ["Succeeded"] } : {} };
}

/** The designer, as a user with a mouse works it. */
export class Designer {
  readonly panel: Locator;
  readonly dialog: Locator;

  constructor(readonly page: Page) {
    this.panel = page.getByRole("complementary", { name: "Details" });
    this.dialog = page.getByRole("dialog");
  }

  async open(workflow: string, query = ""): Promise<void> {
    await visit(this.page, `/workflows/${workflow}${query}`);
    await this.button("Undo").or(this.button("Edit a copy")).waitFor();
  }

  async create(name: string): Promise<void> {
    await visit(this.page, "/workflows");
    await this.button("New workflow").click();
    await this.dialog.getByLabel("Name").fill(name);
    await this.button("Create").click();
    await this.card("Request").waitFor();
  }

  button(name: string): Locator {
    return this.page.getByRole("button", { name, exact: true });
  }

  card(name: string): Locator {
    return this.page.locator(`[data-action="${name}"], [data-trigger="${name}"]`);
  }

  field(label: string): Locator {
    return this.panel.getByLabel(label, { exact: true });
  }

  async select(name: string): Promise<void> {
    await this.card(name).locator(".card-main").click();
    await expect(this.field("Name").first()).toHaveValue(name.replaceAll("_", " "));
  }

  async tab(name: string): Promise<void> {
    await this.page.getByRole("navigation", { name: "Workflow" }).getByRole("link", { name, exact: true }).click();
  }

  async pane(name: string): Promise<void> {
    await this.panel.getByRole("link", { name, exact: true }).click();
  }

  /** `where` is as the handle on an edge has it, such as "after Request". */
  async add(where: string, title: string, name: string): Promise<void> {
    await this.button(`Add an action ${where}`).click();
    await this.choose(title, name);
  }

  /** Takes an entry of the open palette, and names the new action. */
  async choose(title: string, name: string): Promise<void> {
    await this.dialog.getByLabel("Search").fill(title);
    await this.dialog.getByRole("option").first().click();
    await expect(this.field("Name").first()).toBeFocused();
    await this.rename(name);
  }

  async rename(name: string): Promise<void> {
    await this.field("Name").first().fill(name);
    await this.page.keyboard.press("Enter");
    await this.card(name.replaceAll(" ", "_")).waitFor();
  }

  async publish(version: number, comment = ""): Promise<void> {
    await this.button("Review and publish").click();
    await this.dialog.getByLabel("Comment").fill(comment);
    await this.button("Publish").click();
    await expect(this.page.locator(".page-header")).toContainText(`Version ${version}`);
  }

  /** Tests the draft, or runs the latest version if there is no draft. */
  async run(body: unknown, status: string): Promise<void> {
    await this.page.getByRole("button", { name: /^(Test|Run)$/ }).click();
    await this.dialog.getByLabel("Body").fill(JSON.stringify(body));
    await this.dialog.getByRole("button", { name: /^Start/ }).click();
    await expect(this.page.getByRole("status", { name: "Watched run" })).toContainText(status);
  }

  /** Presses at the middle of one element, and lets go at the middle of another. */
  async drag(from: Locator, to: Locator): Promise<void> {
    await from.hover();
    await this.page.mouse.down();
    const box = await to.boundingBox();
    if (!box) throw new Error("The target of the drag is not on the page.");
    await this.page.mouse.move(box.x + box.width / 2, box.y + box.height / 2, { steps: 4 });
    await this.page.mouse.up();
  }

  /** The text of the open workflow's draft once the server has every change, or null if it has none. */
  async draft(): Promise<string | null> {
    await this.page.waitForFunction(() => !Object.keys(localStorage).some((key) => key.startsWith("millrace.unsent.")));
    const reply = await this.page.request.get(`/manage/drafts/${new URL(this.page.url()).pathname.split("/")[2] ?? ""}`);
    if (reply.status() === 404) return null;
    return (JSON.parse(((await reply.json()) as { content: string }).content) as { source: string }).source;
  }

  /** Waits until the draft's definition has these parts. */
  async expectDraft(definition: Record<string, unknown>): Promise<void> {
    await expect.poll(async () => JSON.parse((await this.draft()) ?? "{}") as unknown).toMatchObject({ definition });
  }
}
