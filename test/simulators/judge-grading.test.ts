import { judge, run, script, scriptedModel } from "offbook";
import { expect, test } from "vitest";
import { chat, provider } from "../support/live.ts";
import { project } from "../support/project.ts";

const ruling = (grade, quote = "It ships today") =>
  JSON.stringify({ evidence: [quote], reason: "Because.", [/pass|fail/.test(grade) ? "verdict" : "score"]: grade });
const judgeSaying = (answer, options) => judge({ criteria: "Clear.", model: scriptedModel(() => answer), ...options });
const graded = (keys, options) =>
  run(
    chat(scriptedModel({ a: ["Which order is it?", "It ships today.", "Goodbye for now."] }), {
      caller: script(["My order?", "A1", "Thanks"]),
      ...keys,
    }),
    options,
  );
const valuesOf = ({ scores }, pattern) =>
  Object.fromEntries(scores.filter(({ name }) => pattern.test(name)).map(({ name, value }) => [name, value]));

const floor = { scale: [1, 5], minScore: 4 };

test.for([
  [ruling(4), floor, "pass", 4],
  [ruling("4.5"), floor, "pass", 4.5],
  [ruling(3), floor, "fail", 3],
  [ruling(1), { scale: [1, 5] }, "pass", 1],
  [ruling(-1), { scale: [-2, 2], minScore: 0 }, "fail", -1],
  [ruling(5).replace("Because.", "No score of 1 is due."), floor, "pass", 5],
  [ruling(6), floor, "error", null],
  [ruling(0), { scale: [1, 5] }, "error", null],
  [ruling(""), { scale: [0, 5] }, "error", null],
  [ruling(null), { scale: [0, 5] }, "error", null],
  [ruling("pass"), floor, "error", null],
  [ruling(5), {}, "error", null],
  [ruling(5, "It arrives today"), floor, "error", null],
  [ruling(5).replace("Because.", "one sentence"), floor, "error", null],
  [`${ruling(2)} Or rather: ${ruling(5)}`, floor, "error", null],
  [`${ruling(5)} On reflection the score is 2.`, floor, "error", null],
  [ruling(5).replace("{", '{"score": "1",'), floor, "error", null],
  [ruling(5).replace("{", '{"verdict": "fail",'), floor, "error", null],
  [ruling("pass"), { turn: 2 }, "pass", 1],
  [ruling("fail"), { turn: 2 }, "fail", 0],
  [ruling("pass"), { turn: 1 }, "error", null],
  [ruling("pass"), { turn: 3 }, "error", null],
  [ruling("pass"), { turn: 4 }, "fail", 0],
  [ruling(5), { turn: 4, scale: [1, 5] }, "fail", 1],
])("%s with %j is a %s, as a check and as a score", async ([answer, options, verdict, value]) => {
  const asked = judgeSaying(answer, options);
  for (const result of [await graded({ check: asked }), await graded({ scores: { Clear: asked } })])
    expect([result.verdict, ...Object.values(valuesOf(result, /^Clear/))]).toEqual([verdict, value]);
});

test("a judge of one turn sees what came before it, and nothing after", async () => {
  let shown;
  const model = scriptedModel(({ messages }) => {
    shown = messages[0].text;
    return ruling(2);
  });
  const { failures } = await graded({ check: judge({ criteria: "Clear.", model, turn: 2, ...floor }) });
  expect(shown).toMatch(
    /context only.*Which order is it\?\n\[The part to judge\.\]\nCaller: A1\nAgent a: It ships today\.$/s,
  );
  expect(failures[0].message).toContain("unmet: Clear. (turn 2)\n  It scores 2, under 4. Because.");
});

test.for([
  [{ minScore: 3 }, "minScore"],
  [{ scale: [1, 5], minScore: 1 }, "minScore"],
  [{ scale: [1, 5], minScore: 6 }, "minScore"],
  [{ scale: [5, 1] }, "scale"],
  [{ turn: 0 }, "turn"],
])("%j is refused", ([options, key]) => {
  expect(() => judgeSaying("", options)).toThrow(`A judge, at ${key}`);
});

test("scores of one name are all kept, and a judge in scores takes one criterion", async () => {
  const on = (score, criteria) => judgeSaying(ruling(score), { criteria, scale: [1, 5] });
  const result = await graded({ check: on(1, ["mine", "calls"]), always: on(2, "mine"), scores: { mine: () => 3 } });
  expect(valuesOf(result, /mine|calls/)).toEqual({ mine: 3, "mine (2)": 2, "mine (3)": 1, calls: 3, "calls (2)": 1 });
  expect(await graded({ scores: { both: on(5, ["One.", "Two."]) } })).toMatchObject({
    verdict: "error",
    reason: expect.stringContaining("takes one criterion"),
  });
});

test("a recording serves another floor, but no other scale or turn", async () => {
  const server = await provider(() => ruling(4));
  const tapeDir = project().folder;
  const gradedBy = (options, tapes) => {
    const clear = judge({ criteria: "Clear.", model: server.model, turn: 2, ...floor, ...options });
    return graded({ scores: { clear } }, { tapeDir, tapes });
  };
  const { scores } = await gradedBy({}, "record");
  expect(scores).toContainEqual({ name: "clear", value: 4, pass: true, reason: "Because.", noisy: true });
  server.stop();
  const codes = [];
  for (const options of [{ minScore: 5 }, { scale: [0, 5] }, { turn: 3 }, { scale: undefined, minScore: undefined }])
    codes.push((await gradedBy(options)).failures[0].code);
  expect(codes).toEqual(["check.score", "bench.tape-miss", "bench.tape-miss", "bench.tape-miss"]);
});

test("YAML has the turn and the scale, in check and in scores", async () => {
  const asking = (score) => `criteria: Clear., turn: 1, scale: [1, 5], model: { judge: ['${ruling(score)}'] }`;
  const { offbook, query } = project({
    "desk.ts": 'import { agent } from "offbook"; export const desk = agent({ name: "desk", instructions: "" });',
    "a.scenario.yaml": `{ name: a, agent: ./desk.ts#desk, caller: [Hi], model: { desk: [It ships today] },
      check: { ${asking(2)} }, scores: { clear: { ${asking(3)}, minScore: 4 } } }`,
  });
  expect((await offbook(["run"])).stdout).toContain("The score clear fails, at 3. Because.");
  expect(query("SELECT name, value, pass FROM scores WHERE name LIKE 'clear%'")).toEqual([
    { name: "Clear. (turn 1)", value: 2, pass: null },
    { name: "clear", value: 3, pass: 0 },
  ]);
});
