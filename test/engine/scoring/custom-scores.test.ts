import { run, scenario } from "offbook";
import { expect, test } from "vitest";
import { callingTool } from "../../support/conversation.ts";
import { project } from "../../support/project.ts";

const scored = (scores, rest) => callingTool(() => "ok", { scores, ...rest });
const scoreOf = ({ scores }, wanted = "mine") => scores.find(({ name }) => name === wanted);

test.for([
  [0, "pass", { value: 0 }],
  [true, "pass", { value: 1, pass: true }],
  [false, "fail", { value: 0, pass: false }],
  [{ score: -2, lowerIsBetter: true }, "pass", { value: -2, lowerIsBetter: true }],
  [{ score: 0.9, pass: false, reason: "Rude." }, "fail", { value: 0.9, pass: false, reason: "Rude." }],
])("a score of %j gives the verdict %s", async ([result, verdict, stored]) => {
  const graded = await run(scored({ mine: async () => result }));
  expect([graded.verdict, scoreOf(graded)]).toEqual([verdict, { name: "mine", ...stored }]);
});

test.for([
  [undefined],
  [null],
  [Number.NaN],
  [1 / 0],
  ["3"],
  [{}],
  [{ score: 1, passed: false }],
  [{ score: 1, pass: undefined }],
])("a score of %o is an error", async ([result]) => {
  const graded = await run(scored({ mine: () => result }));
  expect(graded).toMatchObject({ verdict: "error", reason: expect.stringContaining("The score mine broke") });
  expect(scoreOf(graded).value).toBeNull();
});

test("a score that throws or hangs does not keep the others from being taken, and changes no digest", async () => {
  const words = ({ messages }) => messages.length;
  const graded = await run(scored({ broken: (run) => run.no.such, hung: () => new Promise(() => {}), words }));
  expect(graded.failures.map(({ code }) => code)).toEqual(["stuck.promise", "bench.check"]);
  expect([scoreOf(graded, "hung").value, scoreOf(graded, "words").value]).toEqual([null, 2]);
  expect(graded.digest).toBe((await run(scored())).digest);
});

test("a variant's scores are merged by name, and a built-in name is refused", async () => {
  const both = scored({ mine: () => 1, kept: () => 2 }, { variants: { other: { scores: { mine: () => 3 } } } });
  const graded = await run(both);
  expect([scoreOf(graded).value, scoreOf(graded, "kept").value]).toEqual([3, 2]);
  expect(() => scenario({ ...both, scores: { cost: () => 1 } })).toThrow(/cost.*Offbook has a score of that name/);
});

test("YAML names scores in code, and SQL has them", async () => {
  const { offbook, query } = project({
    "desk.ts": `import { agent } from "offbook";
      export const desk = agent({ name: "desk", instructions: "" });
      export const words = (run) => ({ score: run.messages.at(-1).text.split(" ").length, pass: false, reason: "Long." });`,
    "a.scenario.yaml":
      "{ name: a, agent: ./desk.ts#desk, caller: [Hi], model: { desk: [One two] }, scores: { words: ./desk.ts#words } }",
  });
  expect(await offbook(["run"])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("The score words fails, at 2. Long."),
  });
  expect(query("SELECT value, pass, reason FROM scores WHERE name = 'words'")).toEqual([
    { value: 2, pass: 0, reason: "Long." },
  ]);
});
