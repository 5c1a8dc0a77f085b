import { expect, test } from "vitest";
import { explore } from "./explore.ts";
import { PLANTED_CHOICES, plantedChoice } from "./planted-choices.ts";

test.each(Object.entries(PLANTED_CHOICES))("%s is found, and nothing in its twin", async (name, [, message, size]) => {
  const { findings } = await explore(plantedChoice(name, false), 60, {}, {});
  expect(findings).toMatchObject([{ failure: { message: expect.stringMatching(message) }, repeatable: true }]);
  expect(findings[0].perturbations.filter(({ triesEveryTool }) => !triesEveryTool)).toHaveLength(size);
  expect(await explore(plantedChoice(name, true), 60, {}, {})).toMatchObject({ findings: [], broken: false });
});
