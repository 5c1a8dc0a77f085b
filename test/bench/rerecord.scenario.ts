/** The suite of `rerecord.mjs`. With `CHANGED`, each group of scenarios has the regression that it is named for. */
import { agent, liveModel, scenario, script, scriptedModel, tool } from "offbook";

const { BASE_URL, CHANGED, CASES } = process.env;
const POLICY = "Follow the policy. ".repeat(50);

function scenariosOf(group, trials, count) {
  const has = (regression) => CHANGED && group === regression;
  const survey = agent({ name: "survey", instructions: "Ask for a rating." });
  const desk = agent({
    name: "desk",
    instructions: has("longer prompt") ? POLICY.repeat(2) : POLICY,
    onEnter: has("extra call") ? (ctx) => ctx.reply() : undefined,
    tools: {
      look_up: tool({
        description: "Finds the order.",
        run: () => new Promise((done) => setTimeout(done, has("slower tool") ? 700 : 200, "Shipped.")),
      }),
      finish: tool({ description: "Ends the call.", run: (_, ctx) => ctx.handoff(survey) }),
    },
  });
  const headers = { "x-slowdown": has("slower provider") ? "4" : "1", "x-length": has("longer answers") ? "4" : "1" };
  return Array.from({ length: count }, (_, index) =>
    scenario({
      name: `${group}/${trials}/${index}`,
      agent: desk,
      trials,
      caller: script(["Hello.", "Please look_up my order.", "Please finish."]),
      model: liveModel({ baseURL: BASE_URL, model: "gpt-4.1", headers }),
      models: { survey: scriptedModel(() => "How did we do?", { latencyMs: has("slower script") ? 900 : 400 }) },
    }),
  );
}

export default Object.entries(JSON.parse(CASES)).flatMap(([group, count]) =>
  [1, 5].flatMap((trials) => scenariosOf(group, trials, count)),
);
