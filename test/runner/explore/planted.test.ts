import { run, scenario } from "offbook";
import { describe, expect, test } from "vitest";
import { explore } from "./explore.ts";
import { PLANTED, planted } from "./planted.ts";

/** By the number of perturbations that a bug needs. */
const FOUND_BY_RUN = { 1: 46, 2: 218 };

describe.each(Object.entries(PLANTED))("%s", (name, [, message, size]) => {
  // A model's choice can stand in for one of a pair, so pairs are also searched without.
  test.for(size > 1 ? [{}, { modelChoices: false }] : [{}])("is found soon, and shrunk, with %j", async (options) => {
    const flow = planted(name, false);
    expect((await run(flow)).reason).toBeNull();
    const { findings, runs } = await explore(flow, 300, {}, options);
    expect(runs).toBeLessThanOrEqual(300);
    expect(findings).toMatchObject([{ failure: { message: expect.stringMatching(message) }, repeatable: true }]);
    const [{ firstRun, perturbations, cause, record }] = findings;
    expect(firstRun).toBeLessThanOrEqual(FOUND_BY_RUN[size]);
    expect(perturbations.length).toBeLessThanOrEqual(size);
    if (size === 1) expect(cause).not.toContain("the model of");

    const keys = { name: "regression", ...JSON.parse(JSON.stringify(record.summary.perturbed)) };
    expect(await run(scenario({ ...flow, ...keys }))).toMatchObject({ verdict: "fail", digest: record.digest });
    expect((await run(scenario({ ...planted(name, true), ...keys }))).reason).toBeNull();
  });

  test("has nothing found in its corrected twin", async () => {
    const { findings, broken, search } = await explore(planted(name, true), 600, {}, {});
    expect({ findings, broken }).toEqual({ findings: [], broken: false });
    expect(search.singles.tried).toBe(search.singles.of);
    expect(search.combinations).toBeGreaterThan(200);
  });
});
