import { run, scenario } from "offbook";
import { describe, expect, test } from "vitest";
import { explore } from "./explore.ts";
import { PLANTED, planted } from "./planted.ts";

describe.each(Object.entries(PLANTED))("%s", (name, [, message, size]) => {
  test("passes its happy path, and explore finds the bug with the fewest perturbations", async () => {
    const flow = planted(name, false);
    expect((await run(flow)).reason).toBeNull();
    const { findings, runs } = await explore(flow, 800);
    expect(runs).toBeLessThanOrEqual(800);
    expect(findings).toMatchObject([{ failure: { message: expect.stringMatching(message) }, repeatable: true }]);
    expect(findings[0].perturbations).toHaveLength(size);

    const { digest, summary } = findings[0].record;
    const keys = { name: "regression", ...JSON.parse(JSON.stringify(summary.perturbed)) };
    expect(await run(scenario({ ...flow, ...keys }))).toMatchObject({ verdict: "fail", digest });
    expect((await run(scenario({ ...planted(name, true), ...keys }))).reason).toBeNull();
  });

  test("has nothing found in its corrected twin", async () => {
    const { findings, broken, search } = await explore(planted(name, true), 800);
    expect({ findings, broken }).toEqual({ findings: [], broken: false });
    expect(search.singles.tried).toBe(search.singles.of);
    expect(search.combinations).toBeGreaterThan(200);
  });
});
