import type { Locator, Page } from "@playwright/test";

const SCROLL_FRAMES = 200;
const WIDTHS = [-56, 10, 10, 13, 10];

function printRow(...cells: (string | number)[]): void {
  const fit = (cell: string | number, at: number) => {
    const text = typeof cell === "number" ? Math.round(cell).toLocaleString("en") : cell;
    return WIDTHS[at]! < 0 ? text.padEnd(-WIDTHS[at]!) : text.padStart(WIDTHS[at]!);
  };
  console.log(cells.map(fit).join(""));
}

export function printHeading(): void {
  printRow("Case", "Time ms", "CPU ms", "Freeze ms", "Elements");
}

/** Prints a row for each thing that it times. CPU is the page's main thread, and a freeze is its longest task. */
export class Stopwatch {
  constructor(private readonly page: Page) {}

  /** `work` may return a time that it took inside the page, which is then printed instead. */
  async time(name: string, work: () => Promise<unknown>): Promise<void> {
    const devtools = await this.page.context().newCDPSession(this.page);
    await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
    const since = Date.now();
    const own = await work();
    const elapsed = typeof own === "number" ? own : Date.now() - since;
    const { metrics } = await devtools.send("Performance.getMetrics");
    await devtools.detach();
    const cpu = 1000 * metrics.find((metric) => metric.name === "TaskDuration")!.value;
    const [freeze, elements] = await this.page.evaluate((since) => {
      const { freezes } = window as unknown as { freezes: PerformanceEntry[] };
      const recent = freezes.filter(
        (task) => performance.timeOrigin + task.startTime + task.duration > since,
      );
      return [Math.max(0, ...recent.map((task) => task.duration)), document.querySelectorAll("*").length];
    }, since);
    printRow(name, elapsed, cpu, freeze || "under 50", elements);
  }

  /** Call it before the page loads. */
  async watchForFreezes(): Promise<void> {
    await this.page.addInitScript(() => {
      const freezes: PerformanceEntry[] = [];
      Object.assign(window, { freezes });
      new PerformanceObserver((tasks) => freezes.push(...tasks.getEntries())).observe({ type: "longtask" });
    });
  }

  /** Until the frame after the one in which `words` are drawn. Playwright's own waits would load the page. */
  drawn(selector: string, words = ""): Promise<void> {
    return this.page.evaluate(
      async ([selector, words]) => {
        const frame = () => new Promise(requestAnimationFrame);
        const shows = (node: Element) =>
          node.textContent.includes(words) && node.checkVisibility({ visibilityProperty: true });
        do await frame();
        while (![...document.querySelectorAll(selector)].some(shows));
        await frame();
      },
      [selector, words] as const,
    );
  }

  async click(name: string, button: Locator, selector: string, words?: string): Promise<void> {
    const element = await button.elementHandle();
    await this.time(name, async () => {
      await element.evaluate((element: HTMLElement) => element.click());
      await this.drawn(selector, words);
    });
  }

  /** The 95th percentile of the time between frames, at about 3,600 pixels a second. */
  scroll(name: string, list: Locator, direction: 1 | -1): Promise<void> {
    const frames = async (element: Element, [deltaY, count]: readonly [number, number]) => {
      const gaps: number[] = [];
      let before = await new Promise<number>(requestAnimationFrame);
      while (gaps.length < count) {
        element.dispatchEvent(new WheelEvent("wheel", { deltaY, bubbles: true }));
        element.scrollTop += deltaY;
        const now = await new Promise<number>(requestAnimationFrame);
        gaps.push(now - before);
        before = now;
      }
      return gaps.sort((a, b) => a - b)[Math.floor(0.95 * count)];
    };
    return this.time(`${name}: a frame (p95)`, () =>
      list.evaluate(frames, [60 * direction, SCROLL_FRAMES] as const),
    );
  }

  /** The median time from a key to the frame that shows it. */
  type(name: string): Promise<void> {
    return this.time(`${name}: a key (median)`, async () => {
      const record = await this.page.evaluateHandle(() => {
        const times: number[] = [];
        addEventListener("keydown", ({ timeStamp }) =>
          requestAnimationFrame(() => setTimeout(() => times.push(performance.now() - timeStamp))),
        );
        return times;
      });
      await this.page.keyboard.type("quick fox", { delay: 50 });
      const times = await record.jsonValue();
      return times.sort((a, b) => a - b)[times.length >> 1];
    });
  }
}
