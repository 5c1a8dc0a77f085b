import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { provider, tapesIn } from "../../support/live.ts";
import { project } from "../../support/project.ts";

/** A run fails if `BROKEN` holds "name trial", or the start of that. */
const scenarios = (...list) => `
  import { agent, script, scriptedModel } from "offbook";
  const shared = {
    agent: agent({ name: "desk", instructions: "" }), caller: script(["Hi"]), model: scriptedModel({ desk: ["Hello"] }),
  };
  const checkOf = (name) => (_, { trial }) =>
    !process.env.BROKEN?.split(",").some((each) => [name, trial].join(" ").startsWith(each));
  export default ${JSON.stringify(list)}.map((own) => ({ ...shared, ...own, check: checkOf(own.name) }));`;

function suiteOf(files) {
  const made = project(files);
  /** Gives the exit code, the output, and "scenario seed trials" for each case that ran. */
  async function run(args, BROKEN?) {
    const { code, stdout, stderr } = await made.offbook(["run", "--in-process", ...args], { BROKEN });
    const batch = /batch (\d+) in/.exec(stdout)?.[1];
    const sql = `SELECT scenario || ' ' || seed || ' ' || count(*) AS ran FROM runs WHERE batch = ${batch} GROUP BY scenario`;
    return { code, text: stdout + stderr, ran: batch ? made.query(sql).map(({ ran }) => ran) : [] };
  }
  return { ...made, run };
}

test("-t and --tag choose scenarios, refuse what matches nothing, and leave the others' baseline alone", async () => {
  const { run, folder } = suiteOf({
    "a.scenario.ts": scenarios({ name: "refund [EU]?", tags: ["money"] }, { name: "refund Up" }, { name: "greets" }),
    "b.scenario.yaml": "name: yaml\ntags: [smoke]\nbasedOn: { file: ./a.scenario.ts, scenario: greets }",
  });
  await run(["--update-baseline"]);
  const baseline = () => readFileSync(join(folder, "offbook.baseline.json"), "utf8");
  const whole = baseline();
  const cases = [
    [["-t", "refund [EU]?", "--baseline", "--report", "r.md", "--report", "r.xml"], ["refund [EU]? 1 1"]],
    [
      ["-t", "^gr|Up$", "-t", "[EU", "--update-baseline"],
      ["greets 1 1", "refund Up 1 1", "refund [EU]? 1 1"],
    ],
    [["--tag", "smoke", "--tag", "money", "-t", "yaml (trial 2)"], ["yaml 1 1"]],
    [["-t", "greets", "-t", "nope"], 'matches "nope". There are:\n  refund [EU]?'],
    [["--tag", "money", "--tag", "smoek"], 'Did you mean "smoke"?'],
    [["--failed"], "No scenario is failing"],
  ];
  const results = await Promise.all(cases.map(([args]) => run(args)));
  expect(results).toMatchObject(
    cases.map(([, ran]) => (Array.isArray(ran) ? { code: 0, ran } : { code: 2, text: expect.stringContaining(ran) })),
  );
  expect(baseline()).toBe(whole);
  for (const report of ["r.md", "r.xml"]) expect(readFileSync(join(folder, report), "utf8")).toContain("a selection");
});

test("--failed keeps a failure until the seed and the trial that showed it have passed", async () => {
  const names = ["always", "late", "seeded", "gone"].map((name) => ({ name }));
  const floored = { name: "floored", trials: 4, minPassRate: 0.5 };
  const { run, write } = suiteOf({ "a.scenario.ts": scenarios(...names, floored) });
  await run(["--seed", "5"], "seeded");
  await run(["--trials", "8"], "always,gone,late 7,floored 2");
  write("a.scenario.ts", scenarios(...names.slice(0, 3), floored));
  expect((await run(["-t", "late|seeded"])).code).toBe(0);
  expect(await run(["--failed"], "seeded,late 7")).toMatchObject({
    code: 1,
    ran: ["always 1 8", "late 1 8", "seeded 5 1"],
    text: expect.stringContaining("not run again here:\n  gone"),
  });
  expect(await run(["--failed"])).toMatchObject({ code: 0, ran: ["late 1 8", "seeded 5 1"] });
  expect(await run(["--failed"])).toMatchObject({ code: 2, text: expect.stringContaining("removed or renamed") });
});

test("a name that only another scenario's trace has is right in a selection, and a misspelt one is not", async () => {
  const { run, offbook } = suiteOf({
    "a.scenario.ts": `
      import { agent, call, script, scriptedModel, tool } from "offbook";
      const more = tool({ description: "", run: (_, ctx) => ctx.handoff(agent({ name: "billing", instructions: "" })) });
      const shared = { agent: agent({ name: "desk", instructions: "", tools: { more } }), caller: script(["Hi"]) };
      const stays = (name, other) =>
        ({ ...shared, name, model: scriptedModel({ desk: ["Hello"] }), expect: { neverReaches: [other] } });
      export default [
        stays("right", "billing"),
        stays("misspelt", "biling"),
        { ...shared, name: "moves", model: scriptedModel({ desk: [call("more")], billing: ["Hello"] }) },
      ];`,
  });
  expect(await run(["-t", "right"])).toMatchObject({ code: 0, ran: ["right 1 1"] });
  expect(await run(["-t", "misspelt"])).toMatchObject({ code: 2, text: expect.stringContaining('"biling"') });
  const outcomeOf = async (batch) =>
    JSON.parse((await offbook(["report", "--batch", batch, "--format", "json"])).stdout).outcome;
  expect(await Promise.all(["1", "2"].map(outcomeOf))).toEqual(["pass", "fail"]);
});

test("--rerecord and --prune leave the tapes of what was not chosen", async () => {
  let answers = 0;
  const { baseURL } = await provider(() => `Answer ${++answers}`);
  const live = (...names) =>
    scenarios(...names.map((name) => ({ name })))
      .replace("scriptedModel }", "liveModel }")
      .replace(/scriptedModel\(.*\)/, `liveModel({ baseURL: "${baseURL}", model: "stand-in" })`);
  const { run, write, folder } = suiteOf({ "a.scenario.ts": live("chosen", "gone", "other") });
  const tapes = () =>
    tapesIn(folder)
      .sort()
      .map((path) => readFileSync(path, "utf8"));
  await run(["--record"]);
  const [, ...others] = tapes();
  write("a.scenario.ts", live("chosen", "other"));
  expect((await run(["-t", "chosen", "--rerecord", "--prune"])).code).toBe(0);
  expect(tapes()).toEqual([expect.stringContaining("Answer 4"), ...others]);
});
