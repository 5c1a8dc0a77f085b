import { NO_SPEND } from "../../../engine/trace/spend.ts";

/**
 * A store with one batch, without running anything. `draw(variant, scenario)` gives one run's verdict, latency and other scores.
 */
export function madeUp({ scenarios, trials = 1, variants = ["old", "new"], draw }) {
  const facts = { fixedModel: false, overrides: ["model"] };
  const plan = Array.from({ length: scenarios }, (_, index) =>
    variants.map((variant) => ({ scenario: `${index}`, variant, file: null, trials, facts })),
  ).flat();
  const runs = plan.flatMap(({ scenario, variant }) =>
    Array.from({ length: trials }, (_, trial) => {
      const {
        verdict = "pass",
        latencyMs = null,
        measured,
        scores: more = [],
      } = draw(variant, Number(scenario), trial);
      const spend = { agents: { desk: { ...NO_SPEND, costUsd: null, inputTokens: null } }, bench: {} };
      const scores = [{ name: "latency", value: latencyMs }, { name: "calls", value: 0 }, ...more];
      const summary = {
        failures: [],
        scores,
        measured,
        turns: [{ latencyMs }],
        spend,
        stacks: [],
        flow: { moves: [], tools: [] },
      };
      return { scenario, variant, verdict, digest: `${trial}`, summary };
    }),
  );
  return { plan: () => plan, runs: () => runs };
}
