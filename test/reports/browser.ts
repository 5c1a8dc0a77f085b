import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium, firefox } from "playwright-core";
import { afterAll, expect, onTestFinished } from "vitest";
import { needs } from "../support/needs.ts";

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
afterAll(() => Promise.all(Object.values(launched).map(async (browser) => (await browser).close())));

function launch(context, { program, type, ...options }) {
  const found = process.env.PATH.split(delimiter)
    .map((folder) => join(folder, program))
    .find(existsSync);
  return type.launch({ executablePath: needs(context, `${program} on PATH`, found), ...options });
}

/** A blank page. The test fails if it logs anything, throws, opens a dialog or requests any file but `allowed`. */
export async function newPage(context, { browser = "chromium", ...options } = {}, allowed = undefined) {
  launched[browser] ??= launch(context, BROWSERS[browser]);
  const page = await (await launched[browser]).newPage(options);
  const unwanted = [];
  page.on("console", (message) => unwanted.push(message.text()));
  page.on("pageerror", (error) => unwanted.push(error.stack));
  page.on("dialog", (dialog) => unwanted.push(dialog.message()) && dialog.dismiss());
  page.on("request", (request) => request.url() === allowed || unwanted.push(request.url()));
  onTestFinished(async () => {
    await page.close();
    expect(unwanted).toEqual([]);
  });
  return page;
}

export async function openReport(context, file, { hash = "", ...options } = {}) {
  const url = pathToFileURL(file).href;
  const page = await newPage(context, options, url);
  await page.goto(url + hash);
  return page;
}

/** The test cases of a JUnit file, as a strict XML parser reads them. */
export async function readJunit(context, xml) {
  const page = await newPage(context);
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
