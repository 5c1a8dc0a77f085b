import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium, firefox } from "playwright-core";
import { afterAll, expect, onTestFinished } from "vitest";
import { needs } from "../support/needs.ts";

const DESKTOP = { width: 1280, height: 720 };
export const PHONE = { width: 390, height: 800 };

const BROWSERS = {
  chromium: {
    program: "chromium",
    type: chromium,
    args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"],
  },
  // This channel drives a stock Firefox by WebDriver BiDi. Playwright 1.65 sends a command that Firefox ESR 153 lacks.
  firefox: {
    program: "firefox-esr",
    type: firefox,
    channel: "moz-firefox",
    firefoxUserPrefs: { "network.dns.disabled": true },
  },
};

const launched = {};
/** By browser. A new page costs three times what a new document in an old one does. */
const idlePages = { chromium: [], firefox: [] };
afterAll(() => Promise.all(Object.values(launched).map(async (browser) => (await browser).close())));

function launch(context, { program, type, ...options }) {
  const found = process.env.PATH.split(delimiter)
    .map((folder) => join(folder, program))
    .find(existsSync);
  return type.launch({ executablePath: needs(context, `${program} on PATH`, found), ...options });
}

/** A blank page. The test fails if it logs anything, throws, opens a dialog or requests any file but `allowed`. */
async function blankPage(context, { browser = "chromium", viewport = DESKTOP, colorScheme } = {}, allowed = undefined) {
  launched[browser] ??= launch(context, BROWSERS[browser]);
  const page = idlePages[browser].pop() ?? (await (await launched[browser]).newPage());
  await page.setViewportSize(viewport);
  if (browser === "chromium") await page.emulateMedia({ colorScheme: colorScheme ?? "light" });
  const unwanted = [];
  const listeners = Object.entries({
    console: (message) => unwanted.push(message.text()),
    pageerror: (error) => unwanted.push(error.stack),
    dialog: (dialog) => unwanted.push(dialog.message()) && dialog.dismiss(),
    request: (request) => request.url() === allowed || unwanted.push(request.url()),
  });
  for (const [event, listener] of listeners) page.on(event, listener);
  onTestFinished(async () => {
    await page.goto("about:blank");
    for (const [event, listener] of listeners) page.off(event, listener);
    idlePages[browser].push(page);
    expect(unwanted).toEqual([]);
  });
  return page;
}

export async function openReport(context, file, { hash = "", ...options } = {}) {
  const url = pathToFileURL(file).href;
  const page = await blankPage(context, options, url);
  await page.goto(url + hash);
  return page;
}

/** The test cases of a JUnit file, as a strict XML parser reads them. */
export async function readJunit(context, xml) {
  const page = await blankPage(context);
  return page.evaluate((text) => {
    const tree = new DOMParser().parseFromString(text, "application/xml");
    if (tree.querySelector("parsererror")) throw new Error(tree.querySelector("parsererror").textContent);
    const attributes = (element) => Object.fromEntries([...element.attributes].map(({ name, value }) => [name, value]));
    const cases = [...tree.querySelectorAll("testcase")].map(({ attributes: { name }, firstElementChild: child }) => ({
      name: name.value,
      tag: child.tagName,
      text: child.textContent,
      ...attributes(child),
    }));
    return { totals: attributes(tree.documentElement), cases };
  }, xml);
}

/** Shows another view in a page that is open, which is quicker than a new page. */
export const goTo = (page, hash) =>
  page.evaluate(async (next) => {
    location.hash = next;
    await new Promise((shown) => addEventListener("hashchange", shown, { once: true }));
  }, hash);

export const texts = (page, selector) => page.locator(selector).allTextContents();

export const section = (page, title) =>
  page.locator("section", { has: page.getByRole("heading", { name: title, exact: true }) });
