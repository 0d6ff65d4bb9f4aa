import AxeBuilder from "@axe-core/playwright";
import { test as base, expect, type Locator, type Page } from "@playwright/test";
import { writeFileSync } from "node:fs";
import { Belay } from "./belay";
import { Model } from "./model";

/** The page, in a user's terms. */
export class Workbench {
  readonly chat: Locator;
  readonly composer: Locator;
  readonly approval: Locator;
  readonly panel: Locator;
  readonly dialog: Locator;
  readonly sidebar: Locator;

  constructor(
    private readonly page: Page,
    private readonly belay: Belay,
    private readonly model: Model,
  ) {
    this.chat = page.getByRole("region", { name: "Conversation" });
    this.composer = page.getByRole("textbox", { name: "Prompt" });
    this.approval = page.getByRole("region", { name: "Approval" });
    this.panel = page.getByRole("region", { name: "Plan and changes" });
    this.dialog = page.getByRole("dialog");
    this.sidebar = page.getByRole("navigation");
  }

  /** Starts belay in this permission mode, and picks the scratch folder. */
  async open(mode = "auto", extraConfig?: string, window?: number): Promise<void> {
    this.belay.configure(this.model.url, mode, extraConfig, window);
    await this.belay.start();
    await this.page.goto(this.belay.url);
    await this.button(this.belay.workspace).click();
  }

  button(name: string | RegExp, within: Locator | Page = this.page): Locator {
    return within.getByRole("button", { name });
  }

  session(title: string): Locator {
    return this.button(title, this.sidebar);
  }

  async send(prompt: string, key = "Enter"): Promise<void> {
    await this.composer.fill(prompt);
    await this.composer.press(key);
  }

  async newTask(): Promise<void> {
    await this.button("New task", this.sidebar).first().click();
  }

  /** Waits for these words, and then for the turn to end. */
  async finished(words: string): Promise<void> {
    await expect(this.chat).toContainText(words);
    await expect(this.chat.locator(".row").nth(-2)).toContainText("Worked for");
    await expect(this.chat.getByRole("status")).toBeEmpty();
  }

  async expectAccessible(): Promise<void> {
    for (const colorScheme of ["dark", "light"] as const) {
      await this.page.emulateMedia({ colorScheme });
      const { violations } = await new AxeBuilder({ page: this.page }).setLegacyMode().analyze();
      const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
      expect(
        serious.flatMap(({ nodes }) => nodes.map((node) => `${node.html}: ${node.failureSummary}`)),
      ).toEqual([]);
    }
  }
}

export const test = base.extend<{ model: Model; belay: Belay; app: Workbench }>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  model: async ({}, use) => {
    const model = new Model();
    await model.start();
    await use(model);
    model.stop();
  },
  // eslint-disable-next-line no-empty-pattern -- As above.
  belay: async ({}, use) => {
    const belay = new Belay();
    await use(belay);
    await belay.remove();
  },
  app: async ({ page, belay, model }, use, info) => {
    const frames: string[] = [];
    page.on("websocket", (socket) => {
      socket.on("framesent", ({ payload }) => frames.push(`> ${String(payload)}`));
      socket.on("framereceived", ({ payload }) => frames.push(`< ${String(payload)}`));
    });
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => {
      if (message.text().includes("Content Security Policy")) faults.push(message.text());
    });
    await use(new Workbench(page, belay, model));
    if (info.status !== info.expectedStatus) writeFileSync(info.outputPath("rpc.log"), frames.join("\n"));
    expect(faults).toEqual([]);
  },
});

export { expect };
