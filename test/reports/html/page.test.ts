import { expect, test } from "vitest";
import { openReport, texts } from "../browser.ts";
import { SHOWCASE, sharedReport } from "../reported.ts";

const { file } = sharedReport(SHOWCASE);

const follow = async (page, link, arrival = ".timeline") => {
  await link.first().click();
  await page.waitForSelector(arrival);
};

test("it opens on what failed, and a click leads to the timeline and to what a model was shown", async (context) => {
  const page = await openReport(context, file);
  expect(await page.textContent("h1")).toBe("2 of 6 scenarios did not pass");
  const failure = page.locator("article", { hasText: "moves house" });
  expect(await failure.textContent()).toContain("save_address was called, which it never should be");

  await follow(page, failure.getByText("Open the timeline"));
  expect(await texts(page, ".bar.stay")).toEqual(["support", "billing", "address", "identity"]);
  expect(await texts(page, "li.speech del")).toEqual(["date of birth?"]);
  await page.getByText("Show where").click();
  expect(await page.textContent("li:focus")).toContain('save_address {"line1":"12 Mill Lane"');

  await page.locator(".bar.model").last().click();
  await page.keyboard.press("Enter");
  const shown = await page.textContent("li:focus dl");
  expect(shown).toContain("You are the billing desk");
  expect(shown).toContain("Yes please");
  expect(shown).not.toContain("check_date_of_birth");
});

test("a failure lies beside a run that passed, at the point where they part", async (context) => {
  const page = await openReport(context, file);
  await follow(page, page.locator("article", { hasText: "moves house" }).getByText("Beside a run that passed"));
  await page.reload();
  const firstSteps = ".divergence + .pair li:nth-child(2) .what";
  expect(await texts(page, firstSteps)).toEqual([
    expect.stringContaining("save_address"),
    expect.stringContaining("12 Mill Lane, LS1 4AB. Is that right?"),
  ]);
});

test("sub-agents that work at once get a row each", async (context) => {
  const page = await openReport(context, file, { hash: "#filter=sub-agents" });
  await follow(page, page.locator(".score"));
  expect(await texts(page, ".lane:nth-child(3) .row")).toEqual(["research #1", "research #2", "research #3"]);
});

test("the overview has the grid, the verdicts, drawn charts and the tools never called", async (context) => {
  const page = await openReport(context, file);
  expect(await texts(page, ".grid tr:has-text('asks for a refund') .score")).toEqual(["✓ 5/5", "✕ 0/5"]);
  expect(await texts(page, ".comparisons tr:has-text('cost') .badge")).toEqual(["inconclusive"]);
  expect(await texts(page, ".tile .origin")).toEqual(["modelled", "estimated"]);
  expect(await texts(page, ".unused code")).toContain("identity.give_up");
  const isDrawn = (canvases) =>
    canvases.map((each) => each.getContext("2d").getImageData(0, 0, 200, 200).data.some(Boolean));
  expect(await page.$$eval("canvas", isDrawn)).toEqual([true, true]);
  expect(await texts(page, "section:has(h2:has-text('Voice')) th")).toContain("Cut-ins");
});

test("the keyboard filters, opens a run, comes back and changes the theme", async (context) => {
  const page = await openReport(context, file);
  await page.keyboard.type("/refund\nj\n");
  await page.waitForSelector(".timeline");
  expect(await page.textContent("h1")).toContain("asks for a refund");
  await page.keyboard.press("Escape");
  await page.waitForSelector(".grid");
  expect(await texts(page, ".grid tbody th")).toEqual(["asks for a refund"]);

  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await page.keyboard.press("t");
  expect(await background()).not.toBe(light);
});
