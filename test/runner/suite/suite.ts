/** Three scenarios whose every trial has its own digest. `work` is the body of their one tool. */
export const suite = (work = "") => ({
  "desk.mjs": 'export const instructions = "Help.";',
  "suite.scenario.ts": `
    import { agent, call, scenario, script, scriptedModel, tool } from "offbook";
    import { instructions } from "./desk.mjs";
    const roll = tool({ description: "", run: async (_, ctx) => { ${work}; return Math.random(); } });
    const desk = agent({ name: "desk", instructions, tools: { roll } });
    export default ["a", "b", "c"].map((name) => scenario({
      name, agent: desk, state: () => ({ name }), caller: script(["go"]),
      model: scriptedModel({ desk: [call("roll"), "done"] }, { latencyMs: { minMs: 1, maxMs: 999 } }),
    }));`,
});

/** Takes real time, so that a batch can be caught halfway. */
export const SLOWLY = "await ctx.io(() => new Promise((resolve) => setTimeout(resolve, 4)))";

export const digests = (query, file?) => query("SELECT scenario, trial, digest FROM runs ORDER BY 1, 2", file);
export const stored = (query, file?) => query("SELECT count(*) AS runs FROM runs", file)[0].runs;
