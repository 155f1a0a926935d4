import { type Browser, chromium } from "playwright-core";
import { afterAll, beforeAll } from "vitest";
import { startPawl } from "./pawl.ts";
import { announceSkip, onPath } from "./tools.ts";
import { until } from "./wait.ts";

const CHROMIUM = onPath("chromium") ?? onPath("chromium-browser");

/** One Chromium for a file's tests, or undefined if they have to be skipped. */
export function useBrowser() {
  if (!CHROMIUM) return announceSkip("the tests of the page", "chromium is not on PATH.");
  let browser: Browser;
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath: CHROMIUM, args: ["--disable-gpu", "--disable-quic"] });
  });
  afterAll(() => browser?.close());

  /** A tab. `faults` gathers its script errors, policy violations, and requests to anywhere but `url`. */
  return async (url: string, onTestFinished, options = {}) => {
    const context = await browser.newContext({ viewport: { width: 1100, height: 800 }, ...options });
    onTestFinished(() => context.close());
    context.setDefaultTimeout(90_000);
    const page = await context.newPage();
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => /Content Security Policy/.test(message.text()) && faults.push(message.text()));
    page.on("request", (request) => request.url().startsWith(url) || faults.push(request.url()));
    await page.goto(url);
    return { page, faults };
  };
}

/** Starts a command that serves the page, and gives the page's address. */
export async function startServing(args: string[], onTestFinished, options = {}) {
  const run = await startPawl(args, options);
  onTestFinished(() => void run.child.kill("SIGKILL"));
  const url = await until(
    `the page's address`,
    () => /(?:page is at |"ui":")(http:[^\s"]+)/.exec(run.seen.stdout)?.[1],
  );
  return { ...run, url };
}

/** What each of these elements shows, on one line. */
export async function texts(locator): Promise<string[]> {
  return (await locator.allInnerTexts()).map((text) => text.replace(/\s+/g, " ").trim());
}
