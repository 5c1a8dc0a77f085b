import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../../support/project.ts";
import { goTo, openReport, PHONE, texts } from "../browser.ts";
import { sharedReport, suite } from "../reported.ts";

const report = sharedReport(join(ROOT, "test/reports/html/runs.scenario.ts"));

const idsOf = (name) =>
  report.query(`select id from runs where scenario = '${name}' order by variant`).map(({ id }) => id);
const open = (context, hash, viewport) => openReport(context, report.file, { hash, viewport });
const openRun = (context, name, rest = "", viewport) => open(context, `#run=${idsOf(name).at(-1)}${rest}`, viewport);
const pairHash = (name) => `#run=${idsOf(name).join("&beside=")}`;
const containing = (...parts) => parts.map((part) => expect.stringContaining(part));

/** Whether the start of an element is on the screen, unclipped and with nothing pinned over it. */
const isInSight = (locator) =>
  locator.first().evaluate((element) => {
    const { left, top } = element.getBoundingClientRect();
    const box = element.closest(".scrolls, li, .card");
    return box.contains(document.elementFromPoint(left + 1, top + 4));
  });

test("two runs part at a return, a result or an error, and nothing above the line shows it", async (context) => {
  const page = await openRun(context, "keys");
  for (const [name, left, right] of [
    ["answer", "Plenty.", "None."],
    ["result", '{"ok":true}', '{"ok":false}'],
    ["sibling", '{"pounds":4}', "till offline"],
    ["provider", "Hi.", "overloaded"],
  ]) {
    await goTo(page, pairHash(name));
    expect(await texts(page, ".divergence + .pair .parted")).toEqual(containing(left, right));
    expect((await texts(page, ".transcript:not(.divergence + .pair *)")).join()).not.toContain(right);
    expect(await page.locator(".mark.parted").count()).toBe(2);
  }
  await goTo(page, pairHash("record"));
  expect(await texts(page, ".parted-values pre :is(del, ins)")).toEqual(["4", "5"]);
  expect(await texts(page, ".pair:has(+ .divergence) li.tool"), "the call that both made").toHaveLength(2);
  for (const name of ["parallel", "keys"]) {
    await goTo(page, pairHash(name));
    expect(await texts(page, ".divergence"), name).toEqual(["No word, call, result, error or transition differs"]);
  }
});

test("each sub-agent's model calls keep to one row, and no name loses its number", async (context) => {
  const page = await open(context, `#run=${idsOf("parallel")[0]}`, PHONE);
  expect(await texts(page, ".row:has(.model)")).toEqual(["", " #1 #1", " #2 #2", " #3 #3"]);
  const isWhole = (all) =>
    all.map((each) => {
      const box = each.closest(".bar, li").getBoundingClientRect();
      return each.scrollWidth <= each.clientWidth && each.getBoundingClientRect().right <= box.right;
    });
  expect(await page.$$eval(".stay .session", isWhole)).toEqual([true, true, true]);
  expect(await page.$$eval(".who", isWhole)).not.toContain(false);
  expect(await texts(page, ".tool .who")).toContain("warehouse_inventory_specialist #3");
});

test("Hebrew that holds an order id reads from the right everywhere", async (context) => {
  const page = await openRun(context, "hebrew");
  const leftEdgesOfWords = (element) => {
    const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    while (!walker.nextNode().data.includes("UPS"));
    return ["B7720", "נשלח", "UPS", "מחר"].map((word) => {
      const [range, start] = [new Range(), walker.currentNode.data.indexOf(word)];
      range.setStart(walker.currentNode, start);
      range.setEnd(walker.currentNode, start + word.length);
      return range.getBoundingClientRect().left;
    });
  };
  for (const selector of ["li.speech", "li.tool", ".bar.speech", ".received"]) {
    const edges = await page.$eval(selector, leftEdgesOfWords);
    expect(edges, selector).toEqual(edges.toSorted((a, b) => b - a));
  }
});

test("a long received text hides neither the next failure nor its own place", async (context) => {
  const page = await openRun(context, "wordy");
  expect(await isInSight(page.locator(".failure .reason p").last())).toBe(true);
  await page.getByText("Show where").first().click();
  expect(await isInSight(page.locator(".blame"))).toBe(true);
  await page.getByText("In full").first().click();
  await page.waitForSelector(".in-full .received:has-text('Secret.')");
});

test("a late model call opens on its new messages, and has the earlier ones folded", async (context) => {
  const page = await openRun(context, "long", "&turn=100");
  await page.keyboard.type("j\n");
  expect(await isInSight(page.locator("li:focus dd:not(.kept):has-text('Question 100')"))).toBe(true);
  expect(await page.textContent("li:focus")).not.toContain("Question 7");
  await page.click(".earlier-messages summary");
  await page.waitForSelector(".earlier-messages dd:text-is('Question 7')");
});

test("the place of a failure stays in sight through a zoom, a link and a second run, and bars keep their names", async (context) => {
  const page = await openRun(context, "long");
  const expectInSight = async (shown) => {
    for (const selector of ["li.marked .blame", ".mark.failed", ".bar.stay .name"])
      expect(await isInSight(shown.locator(selector)), selector).toBe(true);
  };
  await page.getByText("Show where").click();
  for (const _ of [1, 2]) await page.getByTitle("Zoom in").click();
  await expectInSight(page);

  const linked = await open(context, await page.evaluate("location.hash"));
  await expectInSight(linked);
  const plotWidth = (shown) => shown.$eval(".plot", ({ clientWidth }) => clientWidth);
  expect(await plotWidth(linked)).toBe(await plotWidth(page));

  await page.getByText("Compare with…").click();
  await page.click(".menu a");
  await page.waitForSelector(".pair");
  await expectInSight(page);
});

test("the row that the keyboard has reached is in the address", async (context) => {
  const page = await openRun(context, "slow", "&turn=1");
  await page.keyboard.type("jj");
  const linked = await open(context, await page.evaluate("location.hash"));
  expect(await texts(linked, "li.speech:focus .what")).toEqual(["1"]);
});

test("the slowest reply leads to its turn", async (context) => {
  const page = await openRun(context, "slow");
  await page.getByText("slowest reply 700 ms, in turn 2").click();
  expect(await page.textContent("li:focus .what")).toBe("Tworeply after 700 ms");
});

test("a line that a hang-up cuts off has a bar and a row, and a run with a voice has its figures", async (context) => {
  const page = await openRun(context, "hang-up");
  expect(await texts(page, ".bar.caller")).toEqual(["Hello", "(still speaking when the call ends)"]);
  await page.click(".bar.caller.interrupted");
  expect(await page.textContent("li.caller:focus")).toMatch(/cut offlasts [\d,]+ ms/);
  const [{ value }] = report.query(
    `select value from scores where name = 'firstWord' and run_id = ${idsOf("hang-up")}`,
  );
  expect(await texts(page, ".facts > span")).toContain(`first word ${value.toLocaleString("en-US")} ms`);
});

test("beside another variant, a run shows all its failures, its scores, and how the prompts differ", async (context) => {
  const page = await open(context, pairHash("prompts"));
  expect(await page.locator(".pair > :first-child .failure").count()).toBe(6);
  expect(await texts(page, ".pair > :first-child .run-scores li")).toEqual(["2, failwarmthIt is curt.", "1words"]);
  await page.getByText("How the prompts differ").click();
  expect(await texts(page, ".prompts h3")).toEqual(["shop: instructions", "shop: tool price"]);
  expect(await texts(page, ".prompts pre :is(del, ins)")).toEqual(["warmly", "in few words", "tool", "price"]);
});

test("each perturbation is told in words and marked at its time, and a fallback answer says that it is one", async (context) => {
  const page = await openRun(context, "perturbed");
  expect(await texts(page, ".perturbations li p")).toEqual([
    "1The model of shop calls erase() at its 1st request",
    "2The 1st call to price is 2 s late",
    "3The caller interrupts just after the 1st utterance of shop",
    "4The 1st call to note failsnever happened",
  ]);
  expect(await texts(page, "li.perturbation time")).toEqual(["0.0 s", "0.6 s", "3.0 s"]);
  const centre = async (selector) => {
    const { x, width } = await page.locator(selector).last().boundingBox();
    return Math.round(x + width / 2);
  };
  expect(Math.abs((await centre(".mark.perturbed")) - (await centre(".bar.caller")))).toBeLessThan(2);
  await page.click(".mark .number:text-is('2')");
  expect(await page.textContent("li:focus")).toContain("price is 2 s late");
  expect(await texts(page, "li.speech .what")).toEqual(["Four pounds.", "fallback answerI see."]);
  expect(await page.getAttribute(".bar.speech.fallback", "title")).toBe("shop · I see. · fallback answer");
});

test("at 390 px nothing is off the screen, and every bar's length is in a row that takes the focus", async (context) => {
  const page = await openRun(context, "keys", "", PHONE);
  for (const name of ["prompts", "parallel", "perturbed", "hang-up"]) {
    await goTo(page, pairHash(name));
    const { outside, lengths, rows } = await page.evaluate(() => {
      for (const fold of document.querySelectorAll("details")) fold.open = true;
      const all = (selector) => [...document.querySelectorAll(selector)];
      const isOutside = (each) =>
        each.getBoundingClientRect().right > innerWidth || each.getBoundingClientRect().left < 0;
      return {
        outside: all("main *")
          .filter(isOutside)
          .map(({ className }) => className),
        lengths: all(".bar").flatMap(({ title }) => title.match(/[\d,.]+ m?s/g) ?? []),
        rows: all("li[data-stop]")
          .map(({ textContent }) => textContent)
          .join(),
      };
    });
    expect(outside).toEqual([]);
    expect(lengths.length).toBeGreaterThan(0);
    for (const length of lengths) expect(rows).toContain(length);
  }
});

test("a finding of explore is marked, and users' text stays text in it, in scores and in prompts", async (context) => {
  const text = "<img src=x onerror=alert(1)>\u202e";
  const spelt = "<img src=x onerror=alert(1)>\\u202e";
  const { offbook, path } = suite(`((text) => chat("markup", {
    agent: agent({ name: text, instructions: "Help.", tools: { look: tool({ description: "", run: () => 1 }) } }),
    model: scriptedModel({ [text]: [call("look"), text] }, { latencyMs: 100 }),
    variants: { a: {}, b: { instructions: { [text]: text } } },
    scores: { [text]: () => ({ score: 1, reason: text }) },
    always: ({ toolCalls }) => toolCalls.length < 2,
  }))(${JSON.stringify(text)})`);
  await offbook(["run", "--in-process", "--report", "run.html"]);
  const pair = await openReport(context, path("run.html"), { hash: "#run=1&beside=2" });
  expect(await texts(pair, ".pair > :first-child .run-scores p, .prompts h3, .prompts pre ins")).toEqual(
    containing(spelt, spelt, spelt, spelt),
  );

  await offbook(["explore", "--runs", "60"]);
  await offbook(["report", "--out", "explore.html"]);
  const finding = await openReport(context, path("explore.html"));
  await finding.locator("a[href*='run=']", { hasText: ", when the model of" }).first().click();
  await finding.waitForSelector(".mark.perturbed", { state: "attached" });
  expect(await texts(finding, ".perturbations li p, li.perturbation")).toEqual(containing(spelt, spelt));
  await finding.getByText("Compare with…").click();
  await finding.click(".menu a");
  await finding.waitForSelector(".pair");
  expect(await texts(finding, ".pair h2 .badge, .divergence")).toEqual(["fail", "pass", "The runs part here"]);
  for (const page of [pair, finding]) expect(await page.locator("img").count()).toBe(0);
});
