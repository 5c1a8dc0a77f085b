/** The suite of `sharing.mjs`: five calls by `desk`, then one by `closer`. Any slip fails the run. */
import { basename } from "node:path";
import { agent, liveModel, scenario, script, tool } from "offbook";

const closer = agent({ name: "closer", instructions: "Close the call. Wording A." });
const desk = agent({
  name: "desk",
  instructions: "Help the caller. Wording A.",
  tools: { finish: tool({ description: "Ends the call.", run: (_, ctx) => ctx.handoff(closer) }) },
});
const model = liveModel({ baseURL: process.env.BASE_URL as string, model: "gpt-4.1" });
const careful = "Close with care. Wording A.";

const length = Number(process.env.SCENARIOS_PER_FILE);
const first = length * Number.parseInt(basename(import.meta.url), 10);

export default Array.from({ length }, (_, at) => first + at).map((index) =>
  scenario({
    name: `${index}`,
    agent: desk,
    caller: script([`I am caller ${index}.`, "Two.", "Three.", "Four.", "Please finish."]),
    model,
    expect: { neverSays: "slip" },
    variants: {
      current: {},
      reworded: { instructions: { closer: "Close the call. Wording B." } },
      careful: { instructions: { closer: careful } },
      // The provider ignores the wording, but no request is the same as another variant's.
      unshared: { instructions: { desk: "Help the caller. Wording B.", closer: `${careful} ` } },
    },
  }),
);
