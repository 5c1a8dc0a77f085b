import { exploreScenario } from "../../../runner/explore/explore.ts";

/** With the model held to its script, unless `options` say otherwise. */
export function explore(scenario, runs = 300, settings = {}, { seed = 1, ...options } = { modelChoices: false }) {
  const key = { scenario: scenario.name, variant: "default", trial: 1, seed };
  return exploreScenario({ scenario, file: null, key }, { runs, ...options }, settings);
}
