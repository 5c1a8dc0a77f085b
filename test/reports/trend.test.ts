import { join } from "node:path";
import { run, scenario } from "offbook";
import { expect, test } from "vitest";
import { recordOf } from "../../engine/store/record.ts";
import { Store } from "../../engine/store/store.ts";
import { formatTrend } from "../../reports/trend/terminal.ts";
import { trendOf } from "../../reports/trend/trend.ts";
import { callingTool } from "../support/conversation.ts";
import { project } from "../support/project.ts";

const SCORES = { p: () => true, f: () => false, e: () => Number.NaN };

/** Each batch maps a scenario's name to its trials' verdicts, as in "ppf". A trial that never ran is "-". */
async function trendAfter(batches, { last = 10, minPassRate } = {}) {
  using store = new Store(join(project().folder, "runs.db"), { create: true });
  for (const { explored, label, options, ...cases } of batches) {
    const plan = Object.entries(cases).map(([name, { length }]) => ({
      scenario: name,
      variant: "default",
      file: null,
      trials: length,
      facts: { minPassRate },
    }));
    const batch = store.beginBatch({ paths: [], seed: 1, ...options }, plan, {
      label,
      fingerprint: explored ? null : "f",
      gitCommit: "abcdef0123",
    });
    for (const [name, verdicts] of Object.entries(cases)) {
      for (const [at, verdict] of [...verdicts.replace("-", "")].entries()) {
        const scored = scenario({ ...callingTool(() => ""), name, scores: { right: SCORES[verdict] } });
        store.add(batch, [recordOf(await run(scored, { trial: at + 1 }), null)]);
      }
    }
  }
  return trendOf(store, { last });
}

test.for([
  ["pp pp ff ff pp", "3 broke, 5 mended"],
  ["pp pf fp ff", "2 flaky, 4 broke"],
  ["f p", "1 broke, 2 mended"],
  ["ppf p f ppp", "1 flaky, 4 mended"],
  ["ppf f f f p", "1 flaky, 2 broke, 5 mended"],
  ["pfff p", "1 broke", { minPassRate: 0.5 }],
  ["p e pe f", "2 unjudged, 4 broke"],
  ["f e f", "1 broke, 2 unjudged"],
  ["pppf pfff", "1 flaky, 2 broke", { minPassRate: 0.5 }],
  ["p f f p", "4 mended", { last: 2 }],
])("the batches %s are marked %s", async ([history, marked, options]) => {
  const { marks } = await trendAfter(
    history.split(" ").map((a) => ({ a })),
    options,
  );
  expect(marks.map(({ batch, kind }) => `${batch} ${kind}`).join(", ")).toBe(marked);
});

test("a batch says how many of its runs were errors, since they lower its pass rate", async () => {
  expect(formatTrend(await trendAfter([{ a: "pee" }]))).toMatch(/1 of 3 .* .*2 errors/);
});

test("a batch of some scenarios says so and mends no other, and a search is left out", async () => {
  const trend = await trendAfter([
    { a: "pp", b: "f", label: "one\u001b[2J" },
    { a: "p", options: { paths: ["a"] } },
    { a: "f", explored: true },
  ]);
  expect(trend.batches).toMatchObject([
    { batch: 1, passRate: 2 / 3, scores: { right: 0.5 }, partOf: undefined },
    { batch: 2, passRate: 1, scores: { right: 1 }, partOf: 1 },
  ]);
  expect(trend.marks).toMatchObject([{ scenario: "b", kind: "broke", before: null }]);
  expect(formatTrend(trend)).toMatch(
    /abcdef0 {2}one\\u001b\[2J {2}2 of 3 .*1 broke\n.*part of batch 1\n[\s\S]*right +50% +100%\n/,
  );
});

test("a suite that lost a scenario is whole, and a regrade of older runs marks nothing", async () => {
  const trend = await trendAfter([
    { a: "f", b: "p", gone: "p" },
    { a: "p", b: "p" },
    { a: "p", b: "-" },
    { added: "p", options: { selection: { patterns: ["added"] } } },
    { a: "f", b: "p", options: { regradeOf: 1 } },
  ]);
  expect(trend.batches.map(({ partOf }) => partOf)).toEqual([undefined, undefined, 2, 2, undefined]);
  expect(trend.marks.map(({ batch, kind }) => `${batch} ${kind}`)).toEqual(["1 broke", "2 mended"]);
  expect(formatTrend(trend)).toContain("part of batch 2, 1 not run");
});
