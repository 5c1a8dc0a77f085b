import { judge, judgeAgreement, run, scriptedModel } from "offbook";
import { expect, test } from "vitest";
import { chat, provider } from "../support/live.ts";
import { project } from "../support/project.ts";
import { refusal } from "../support/provider.mjs";

const messages = [{ role: "user", content: "Hello" }];
/** The judge gives the verdict that the criterion begins with. */
const ruleOn = (asked) => {
  const [, verdict] = /Criterion: (\w+)/.exec(asked);
  return verdict === "none" ? "Who knows?" : JSON.stringify({ evidence: ["Hello"], reason: "Because.", verdict });
};
const model = scriptedModel((request) => ruleOn(request.messages[1].text));
/** `counts` is by "label judge". */
const labelsOf = (counts) =>
  Object.entries(counts).flatMap(([pair, count]) => {
    const [verdict, ruled] = pair.split(" ");
    return Array.from({ length: count }, (_, index) => ({
      messages,
      criterion: `${ruled} ${verdict} ${index}`,
      verdict,
    }));
  });
const measure = (counts, limits) => run(judgeAgreement({ name: "labels", model, labels: labelsOf(counts), ...limits }));
const mixed = { "pass pass": 20, "pass fail": 5, "fail pass": 10, "fail fail": 15 };

test.for([
  [mixed, { agreement: 0.7, agreementLow: 0.5625, agreementHigh: 0.809, kappa: 0.4, wrongPasses: 10, wrongFails: 5 }],
  [
    { "pass pass": 9, "fail pass": 1 },
    { agreement: 0.9, majorityBaseline: 0.9, kappa: 0, wrongPasses: 1 },
  ],
  [
    { "pass pass": 2, "fail none": 2 },
    { agreement: 0.5, kappa: 1 / 3, noRuling: 2, wrongPasses: 0, wrongFails: 0 },
  ],
])("the figures of %j", async ([counts, figures]) => {
  const scores = new Map((await measure(counts)).scores.map(({ name, value }) => [name, value]));
  for (const [name, value] of Object.entries(figures)) expect(scores.get(`judge.${name}`), name).toBeCloseTo(value, 3);
});

test.for([
  [{ "pass pass": 1 }, {}, null],
  [mixed, {}, "agrees with 70% of the labels, and minAgreement is 1."],
  [mixed, { minAgreement: 0.7, minKappa: 0.4, maxWrongPasses: 10 }, null],
  [mixed, { minKappa: 0.4 }, null],
  [mixed, { minKappa: 0.41 }, "kappa is 0.400, and minKappa is 0.41."],
  [mixed, { minAgreement: 0.5, maxWrongPasses: 9 }, "wrongly passes 10 of the labels"],
  [{ "fail none": 2 }, { maxWrongPasses: 0 }, "agrees with 0% of the labels"],
])("gate %#", async ([counts, limits, reason]) => {
  expect(await measure(counts, limits)).toMatchObject(
    reason ? { verdict: "fail", reason: expect.stringContaining(reason) } : { verdict: "pass" },
  );
});

test("a labelled run is asked about just as judge() asks", async () => {
  const server = await provider((body) => ruleOn(JSON.stringify(body)));
  const check = judge({ criteria: "pass", model: server.model });
  const judged = await run(chat(scriptedModel({ a: ["Hi."] }), { check }), { tapes: "live" });
  const labels = [{ run: judged, criterion: "pass", verdict: "pass" }];
  const measured = await run(judgeAgreement({ name: "labels", model: server.model, labels }), { tapes: "live" });
  expect(measured.verdict).toBe("pass");
  expect(server.requests).toEqual([server.requests[0], server.requests[0]]);
});

test("a provider's failure on one label is an error with no figures, whatever the limits", async () => {
  const server = await provider((body, index) =>
    index === 1 ? refusal(400, "Too long") : ruleOn(JSON.stringify(body)),
  );
  const options = { name: "labels", model: server.model, labels: labelsOf({ "pass pass": 3 }), minAgreement: 0 };
  const { verdict, reason, scores } = await run(judgeAgreement(options), { tapes: "live" });
  expect([verdict, reason]).toEqual(["error", expect.stringMatching(/^Label \d.*Too long/)]);
  expect(scores.filter(({ name }) => name.startsWith("judge."))).toEqual([]);
});

const refund = [
  ...messages,
  { role: "assistant", tool_calls: [{ id: "c", type: "function", function: { name: "refund", arguments: "{}" } }] },
  { role: "tool", tool_call_id: "c", content: "card expired" },
  { role: "assistant", content: "Done." },
];
const log = (...conversations) => conversations.map((each) => JSON.stringify(each)).join("\n");

test.for([
  [{ verdict: "yes" }, /at labels\.1\.verdict/],
  [{ log: undefined }, /exactly one of log, run and messages/],
  [{}, /Label 2: .* has 4 conversations\. Choose one/],
  [{ conversation: "refnd" }, /no conversation "refnd"\. Did you mean "refund"/],
  [{ conversation: 1 }, /no conversation "1"/],
  [{ conversation: "twin" }, /2 conversations named "twin"/],
  [{ conversation: 4 }, /Label 2: Label 1 has the same conversation and criterion/],
  [{ log: undefined, messages: [] }, /conversation is empty/],
  [{ log: undefined, run: 41 }, /offbook show 41 --json/],
  [{ log: undefined, run: "package.json" }, /package\.json is not a saved run/],
])("the label %j is refused", ([change, message]) => {
  const twin = { id: "twin", messages };
  const { folder } = project({ "a.jsonl": log({ id: "refund", messages: refund }, twin, twin, { messages }) });
  const label = { criterion: "pass", verdict: "pass" };
  const labels = [
    { ...label, messages },
    { ...label, log: `${folder}/a.jsonl`, ...change },
  ];
  expect(() => judgeAgreement({ name: "labels", model, labels })).toThrow(message);
});

test("minKappa is refused where no kappa can be worked out", () => {
  expect(() => measure({ "pass pass": 2 }, { minKappa: 0.5 })).toThrow(/needs labels of both verdicts/);
});

test("a file of labels is recorded, replayed, printed and stored", async () => {
  const server = await provider((body) => ruleOn(JSON.stringify(body)));
  const { offbook, query } = project({
    "judge/calls.jsonl": log({ id: "refund", messages: refund }),
    "judge/run.json": JSON.stringify({ events: (await run(chat(scriptedModel({ a: ["Hi."] })))).events }),
    "judge/a.scenario.yaml": `name: labels
model: { baseURL: "${server.baseURL}", model: stand-in, free: true }
minAgreement: 0.5
labels:
  - { log: calls.jsonl, criterion: "pass \\e[2J", verdict: fail }
  - { run: run.json, criterion: fail, verdict: fail }`,
  });
  await offbook(["run", "--record"]);
  const { code, stdout } = await offbook(["run"]);
  expect([code, server.requests.length]).toEqual([0, 2]);
  expect(JSON.stringify(server.requests)).toContain(
    "Caller: Hello\\nAgent assistant calls refund({})\\nTool refund returns: card expired\\nAgent assistant: Done.",
  );
  expect(stdout).toMatch(/Agreement +50% of 2 labels \(95% interval 9.5% to 90.5%\)/);
  expect(stdout).toContain("label 1 (calls.jsonl): pass \\u001b[2J\n    Wrong pass: Because.");
  expect(query("SELECT value FROM scores WHERE name = 'judge.wrongPasses'")).toEqual([{ value: 1 }, { value: 1 }]);
});
