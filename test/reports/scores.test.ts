import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { formatScoreSummaries } from "../../reports/terminal/scores.ts";
import { project } from "../support/project.ts";

const SUITE = `import { agent, judge, scenario, script, scriptedModel } from "offbook";
const ruling = JSON.stringify({ evidence: ["Hi"], reason: "It greets <b>warmly</b>.", verdict: "pass" });
export default Array.from({ length: 6 }, (_, index) => scenario({
  name: "call " + index,
  agent: agent({ name: "desk", instructions: "" }),
  caller: script(["Hi"]),
  model: scriptedModel({ desk: [process.env.REPLY ?? "One two"] }),
  variants: { short: {}, long: { model: scriptedModel({ desk: ["One two three four"] }) } },
  check: judge({ criteria: "It is polite.", model: scriptedModel(() => ruling) }),
  scores: {
    words: (run) => ({ score: run.messages.at(-1).text.split(" ").length, lowerIsBetter: true }),
    ...(process.env.REPLY ? {} : { constructor: () => -0.5 }),
  },
}));`;

test("variants without scores get no table of them, and no column in another's", () => {
  const variants = ["short", "long"].map((variant) => ({ variant, scores: [] }));
  expect(formatScoreSummaries({ scores: [], variants })).toEqual([]);
  const scores = [{ name: "words", mean: 2, runs: 1 }];
  variants.push({ variant: "old", scores }, { variant: "new", scores });
  expect(formatScoreSummaries({ scores, variants })[0].match(/short|long|old|new/g)).toEqual(["old", "new"]);
});

test("scores and criteria are in the summary, each report, show, compare, trend and the baseline", async () => {
  const { offbook, folder } = project({ "a.scenario.ts": SUITE });
  const read = (name) => readFileSync(join(folder, name), "utf8");
  const reports = ["r.md", "r.xml", "r.json", "r.otlp.json"].flatMap((name) => ["--report", name]);
  const first = await offbook(["run", "--json", "--update-baseline", ...reports]);
  expect(first.stderr).toMatch(/Scores +short +long\n +It is polite\. +100% \(6 runs\) +100% \(6 runs\)\n/);
  expect(first.stderr).toMatch(/words \(lower is better\) +2 \(6 runs\) +4 \(6 runs\)/);
  expect(JSON.parse(first.stdout).scores).toEqual([
    { name: "It is polite.", mean: 1, runs: 12, isRate: true, lowerIsBetter: false },
    { name: "constructor", mean: -0.5, runs: 12, isRate: false, lowerIsBetter: false },
    { name: "words", mean: 3, runs: 12, isRate: false, lowerIsBetter: true },
  ]);
  expect(read("r.md")).toMatch(/\| It is polite\. \|.*\| pass in run \d+: It greets &lt;b&gt;warmly/);
  expect(read("r.md")).toContain("| words (lower is better) | worse | +2 (+2 to +2) | 2 | 4 | 0.031 |");
  expect(read("r.xml")).toMatch(/Score It is polite\.: 100% \(1 run\)\n {2}Worst, run \d+ \(pass\): It greets &lt;b/);
  const json = JSON.parse(read("r.json"));
  expect(json.runs[0].scores[0]).toEqual({
    name: "It is polite.",
    value: 1,
    pass: true,
    reason: "It greets <b>warmly</b>.",
  });
  expect(json.comparisons.at(-1)).toMatchObject({ metric: "words", verdict: "worse" });
  const [root] = JSON.parse(read("r.otlp.json")).resourceSpans[0].scopeSpans[0].spans;
  expect(root.events[0]).toMatchObject({
    name: "gen_ai.evaluation.result",
    attributes: [
      { key: "gen_ai.evaluation.name", value: { stringValue: "It is polite." } },
      { key: "gen_ai.evaluation.score.value", value: { doubleValue: 1 } },
      { key: "gen_ai.evaluation.score.label", value: { stringValue: "pass" } },
      { key: "gen_ai.evaluation.explanation", value: { stringValue: "It greets <b>warmly</b>." } },
    ],
  });

  const kindsOf = async (...flags) => {
    const { code, stdout } = await offbook(["run", "--json", "--variant", "short", ...flags], { REPLY: "A b c" });
    const changes = JSON.parse(stdout).changes.filter(
      ({ kind, scenario }) => kind === "score" && scenario === "call 0",
    );
    return [code, ...changes.map(({ score, now }) => `${score} ${now}`)];
  };
  expect(await kindsOf("--baseline")).toEqual([1, "constructor none", "words 3"]);
  expect(await kindsOf("--max-score-drop", "50%")).toEqual([1, "constructor none"]);
  const [shown, compared, trend] = await Promise.all(
    [["show", "1"], ["compare", "1", "2"], ["trend"]].map((args) => offbook(args)),
  );
  expect(shown.stdout).toContain("Scores\n  It is polite.  pass\n    It greets <b>warmly</b>.\n  words  ");
  expect(compared.stdout).toMatch(/words \(lower is better\) +6 +2 +3 .* worse/);
  expect(trend.stdout).toMatch(/It is polite\. +100% +100% +100%\nconstructor +-0\.5 +- +-\n/);
});
