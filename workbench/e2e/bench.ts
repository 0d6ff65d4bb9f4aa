import type { Locator, Page } from "@playwright/test";
import type { Call, Reply } from "./support/model";
import { expect, test } from "./support/workbench";

const SESSIONS = 2000;
const [TURNS, STEPS, CALLS] = [50, 20, 9];
const DIFF_LINES = 20_000;
const IDLE_MS = 20_000;

function spread(samples: number[]): string {
  const sorted = samples.toSorted((a, b) => a - b);
  const at = (share: number) => sorted[Math.floor(share * (sorted.length - 1))]!.toFixed(0);
  return `median ${at(0.5)} ms, p95 ${at(0.95)} ms, worst ${at(1)} ms`;
}

async function report(page: Page, what: string, samples: number[]): Promise<void> {
  console.log(`${what}: ${spread(samples)}; ${await page.locator("*").count()} elements`);
}

/** From a click to the frame after the one in which `words` can be seen. */
function timeClick(button: Locator, words: string): Promise<number> {
  return button.evaluate(async (element: HTMLElement, words) => {
    const frame = () => new Promise(requestAnimationFrame);
    const seen = (node: Element) =>
      node.textContent.includes(words) &&
      node.checkVisibility({ visibilityProperty: true }) &&
      node.getBoundingClientRect().bottom < innerHeight;
    const start = performance.now();
    element.click();
    do await frame();
    while (![...document.querySelectorAll(".markdown, .line")].some(seen));
    await frame();
    return performance.now() - start;
  }, words);
}

/** The time between frames, while scrolling about 3,600 pixels a second. */
function timeScroll(list: Locator, pixelsPerFrame: number): Promise<number[]> {
  return list.evaluate(async (element, deltaY) => {
    const gaps: number[] = [];
    let before = await new Promise<number>(requestAnimationFrame);
    while (gaps.length < 400) {
      element.dispatchEvent(new WheelEvent("wheel", { deltaY, bubbles: true }));
      element.scrollTop += deltaY;
      const now = await new Promise<number>(requestAnimationFrame);
      gaps.push(now - before);
      before = now;
    }
    return gaps;
  }, pixelsPerFrame);
}

test("long sessions, long lists, large diffs and idling", async ({ app, model, belay, page, browser }) => {
  belay.configure(model.url, "auto");
  model.on("small task", { text: "Done." });
  for (let n = 1; n < SESSIONS; n++) await belay.run(`small task ${n}`);
  for (let turn = 0; turn < TURNS; turn++) {
    const steps = Array.from({ length: STEPS }, (_, step): Reply => ({
      text: `Step **${step}** looks for \`word\` in:\n\n- the sources\n- the tests`,
      calls: Array.from({ length: CALLS }, (_, n): Call => ["search", { pattern: `w${turn}_${step}_${n}` }]),
    }));
    model.on("long task", ...steps, { text: `End of turn ${turn + 1}.` });
    await belay.run(...(turn > 0 ? ["--continue"] : []), "long task");
  }
  const source = (word: string) =>
    Array.from(
      { length: DIFF_LINES / 40 },
      (_, n) => `export const ${word}${n} = compute("${word}", ${n}); // note\n`,
    ).join("");
  for (let file = 0; file < 20; file++) belay.write(`src/file${file}.ts`, source("before"));
  belay.commit();
  for (let file = 0; file < 20; file++) belay.write(`src/file${file}.ts`, source("after"));

  await app.open();
  const opens: number[] = [];
  for (let n = 0; n < 10; n++) {
    await page.reload();
    await expect(app.composer).toBeVisible();
    opens.push(await timeClick(app.session("long task"), `End of turn ${TURNS}.`));
    if (n < 9) await app.newTask();
  }
  await report(page, `Open a session of ${TURNS * (STEPS * (CALLS + 1) + 3)} items`, opens);
  await report(page, "Frames, scrolling back through it", await timeScroll(app.chat, -60));
  await report(
    page,
    `Frames, scrolling ${SESSIONS} sessions`,
    await timeScroll(page.locator(".session-list"), 60),
  );

  await page.keyboard.press("Control+j");
  await report(page, `Open a diff of ${DIFF_LINES} lines`, [
    await timeClick(page.getByLabel("Uncommitted"), "before0"),
  ]);
  await report(page, "Frames, scrolling it", await timeScroll(page.locator(".diff-list"), 60));

  const devtools = await browser.newBrowserCDPSession();
  const cpuSeconds = async () =>
    (await devtools.send("SystemInfo.getProcessInfo")).processInfo.reduce((sum, one) => sum + one.cpuTime, 0);
  await app.composer.focus();
  await page.waitForTimeout(IDLE_MS);
  const before = await cpuSeconds();
  await page.waitForTimeout(IDLE_MS);
  const percent = (100_000 * ((await cpuSeconds()) - before)) / IDLE_MS;
  console.log(`Idle CPU, all of Chromium's processes: ${percent.toFixed(2)}% of a core`);
});
