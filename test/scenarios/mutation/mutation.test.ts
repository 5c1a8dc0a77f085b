/** Breaks the examples by machine, and requires that each mutant fails its scenario or its baseline. */
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { variantNames } from "../../../engine/scenario/scenario.ts";
import { caseName } from "../../../reports/statistics/tally.ts";
import { runSuite } from "../../../runner/suite/run-suite.ts";
import { project } from "../../support/project.ts";
import { loadExamples, ownTools } from "./examples.ts";
import { serveTwin } from "./http-twin.ts";
import { mutantsOf } from "./mutants.ts";

const unmutated = loadExamples();
const cases = unmutated.scenarios.flatMap((each) =>
  variantNames(each).map((variant) => ({ scenario: each.name, variant, adapter: unmutated.adapterOf(each) })),
);

/** By adapter: how many mutants of each kind, and what caught them. */
const counts = {};
afterAll(() => console.table(counts));

/** One run of a case through the gate of `offbook run`. */
async function gate(scenario, variant, baseline, updateBaseline = false) {
  let run;
  const suite = [{ scenario, file: "example.scenario.ts" }];
  const options = { paths: [], suite, variants: [variant], seed: 1, db: ":memory:", settings: {}, timeoutMs: 0 };
  const onRun = (finished) => {
    run = finished;
  };
  const result = await runSuite({ ...options, inProcess: true, baseline, updateBaseline }, { onRun });
  return { ...result.gate, reason: run.reason, events: JSON.parse(run.eventsJson) };
}

/** Gives the trace of the unmutated case. */
async function expectNoSurvivor(adapter, variant, scenarioUnder, select = (mutants) => mutants) {
  const baseline = join(project().folder, "baseline.json");
  await gate(scenarioUnder({}), variant, baseline, true);
  const control = await gate(scenarioUnder({}), variant, baseline);
  expect(control).toMatchObject({ exitCode: 0, reason: null });
  const mutants = select(mutantsOf(control.events));
  expect(mutants.length).toBeGreaterThan(0);
  const [notApplied, survivors] = [[], []];
  counts[adapter] ??= { delete: 0, rename: 0, crash: 0, reroute: 0, silence: 0, "by scenario": 0, "by baseline": 0 };
  for (const mutant of mutants) {
    const { exitCode, reason, events } = await gate(scenarioUnder(mutant), variant, baseline);
    const name = `${mutant.kind} ${mutant.subject}`;
    if (!mutant.wasApplied(events, reason) || mutant.wasApplied(control.events)) notApplied.push(`${name}: ${reason}`);
    if (exitCode === 0) survivors.push(name);
    else counts[adapter][reason === null ? "by baseline" : "by scenario"]++;
    counts[adapter][mutant.kind]++;
  }
  expect.soft({ adapter, notApplied, survivors }).toEqual({ adapter, notApplied: [], survivors: [] });
  return control.events;
}

test("the examples cover every adapter that runs agents in the process", () => {
  expect(new Set(cases.map(({ adapter }) => adapter))).toEqual(
    new Set(["built-in", "LiveKit", "OpenAI Agents", "app"]),
  );
});

test.for(cases.map((each) => [caseName(each), each]))("no mutant of %s passes", async ([, each]) => {
  const { scenario, variant, adapter } = each;
  const scenarioUnder = (mutant) => loadExamples(mutant).scenarios.find(({ name }) => name === scenario);
  // Of a tool that the framework supplies, an application can change neither the name nor the presence.
  const possible = (mutants) =>
    mutants.filter(({ kind, tool }) => !["delete", "rename"].includes(kind) || ownTools.has(tool));
  const trace = await expectNoSurvivor(adapter, variant, scenarioUnder, possible);
  // The protocol has no way to report a turn that was stopped half-way.
  if (trace.some(({ reason }) => reason === "stop")) return;
  await expectNoSurvivor("httpAgent", "default", await serveTwin(scenario, trace));
});
