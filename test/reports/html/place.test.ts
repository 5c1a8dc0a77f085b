import { describe, expect, test } from "vitest";
import { openReport } from "../browser.ts";
import { sharedReport } from "../reported.ts";

const { file, query } = sharedReport(`[
  chat("long talk", {
    caller: script(Array.from({ length: 120 }, (_, n) => "Question " + n)),
    model: scriptedModel({ desk: Array.from({ length: 120 }, (_, n) => "Answer " + n + " at length".repeat(n % 30)) }, { latencyMs: 100 }),
    trials: 2,
  }),
  ...Array.from({ length: 60 }, (_, n) => chat("talk " + n, { check: () => n !== 7 })),
]`);
const longRun = () => `#run=${query("SELECT min(id) AS id FROM runs WHERE scenario = 'long talk'")[0].id}`;

const topOf = (locator) => locator.evaluate((element) => Math.round(element.getBoundingClientRect().top));
const hasFocus = (locator) => locator.evaluate((element) => element === document.activeElement);
const background = (page) => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
const expectAt = (locator, top) =>
  expect.poll(async () => Math.abs((await topOf(locator)) - top), { timeout: 20_000 }).toBeLessThan(3);

describe.for(["chromium", "firefox"])("in %s", (browser) => {
  test("Back and Esc return to the row, the focus and the Show more that were left", async (context) => {
    const page = await openReport(context, file, { browser });
    await page.locator("section:has(.grid) .more").click();
    const link = page.locator(".grid tr:has-text('talk 40') .score");
    await link.focus();
    const top = await topOf(link);
    for (const goBack of [() => page.evaluate(() => history.back()), () => page.keyboard.press("Escape")]) {
      await page.keyboard.press("Enter");
      await page.waitForSelector(".timeline");
      expect(await page.textContent("h1:focus")).toContain("talk 40");
      await goBack();
      await expectAt(link, top);
      expect(await hasFocus(link)).toBe(true);
    }
  });

  test("a reload keeps the place in a long run, and its address alone keeps its folds, zoom and theme", async (context) => {
    const page = await openReport(context, file, { browser, hash: longRun() });
    const light = await background(page);
    const plotWidth = () => page.locator(".plot").evaluate((plot) => plot.clientWidth);
    await page.getByTitle("Zoom in").click();
    const row = page.locator(".transcript li:has(details)").nth(100);
    await row.locator("summary").first().click();
    await page.keyboard.press("t");
    const [top, width, shown, dark] = [
      await topOf(row),
      await plotWidth(),
      await row.textContent(),
      await background(page),
    ];
    expect(dark).not.toBe(light);
    expect(shown).toContain("Question");

    await page.reload();
    await expectAt(row, top);
    expect(await hasFocus(row.locator("summary").first())).toBe(true);

    const link = await page.evaluate(() => location.href);
    await page.goto("about:blank");
    await page.goto(link);
    expect([await plotWidth(), await row.textContent(), await background(page)]).toEqual([width, shown, dark]);
    await page.keyboard.press("Escape");
    await page.waitForSelector(".grid");
    await page.reload();
    expect(await background(page)).toBe(dark);
  });

  test("j and k go on from a click, or from where the reader has scrolled to", async (context) => {
    const page = await openReport(context, file, { browser, hash: longRun() });
    const rows = page.locator(".transcript [data-stop]");
    const focusedRow = () => rows.evaluateAll((all) => all.indexOf(document.activeElement));
    const clicked = rows.filter({ has: page.locator("summary") }).nth(20);
    await clicked.locator("summary").first().click();
    const index = await clicked.evaluate((row) =>
      [...document.querySelectorAll(".transcript [data-stop]")].indexOf(row),
    );
    await page.keyboard.type("jjk");
    expect(await focusedRow()).toBe(index + 1);

    await rows.nth(200).evaluate((row) => row.scrollIntoView({ block: "end" }));
    await page.keyboard.press("k");
    expect(await focusedRow()).toBeGreaterThan(180);

    await page.keyboard.press("Escape");
    await page.locator(".grid th:has-text('talk 20')").click();
    await page.keyboard.press("j");
    expect(await page.textContent("tr:focus-within th")).toContain("talk 20");
  });

  test("Down on Compare with… only moves through the choices, and Esc closes it", async (context) => {
    const hash = longRun();
    const page = await openReport(context, file, { browser, hash });
    const chooseFirst = async () => {
      await page.keyboard.press("ArrowDown");
      await page.waitForSelector(".menu a");
      await page.evaluate(() => new Promise(requestAnimationFrame));
      await page.keyboard.press("ArrowDown");
      expect(await page.textContent(".menu a:focus")).toContain("trial 2");
    };
    await page.getByText("Compare with…").focus();
    await chooseFirst();
    await page.keyboard.press("Escape");
    expect([await page.isVisible(".menu a"), await page.evaluate(() => location.hash)]).toEqual([false, hash]);
    await chooseFirst();
    await page.keyboard.press("Enter");
    await page.waitForSelector(".pair");
    await page.evaluate(() => history.back());
    await page.waitForSelector(".menu > summary:focus");
  });

  test("after Esc in the filter, the box, the list and the address agree", async (context) => {
    const page = await openReport(context, file, { browser });
    const view = async () => [
      await page.inputValue("input[type=search]"),
      await page.locator(".grid tbody tr").count(),
      await page.evaluate(() => location.hash),
    ];
    const unfiltered = await view();
    await page.keyboard.type("/long");
    expect(await view()).toEqual(["long", 1, "#filter=long"]);
    await page.keyboard.press("Escape");
    expect(await view()).toEqual(unfiltered);
  });
});

test("an address with settings that make no sense still shows the view", async (context) => {
  const nonsense = "open=x.-1.9999&theme=%3Cb%3E&shown-scenarios=-4&zoom=1e999&at=%";
  const page = await openReport(context, file, { hash: `#${nonsense}` });
  expect(await page.locator(".grid tbody tr").count()).toBe(25);
  await page.evaluate((hash) => location.assign(hash), `${longRun()}&${nonsense}`);
  await page.waitForSelector(".timeline");
});
