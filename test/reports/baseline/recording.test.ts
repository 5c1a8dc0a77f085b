import { expect, test } from "vitest";
import { provider } from "../../support/live.ts";
import { project } from "../../support/project.ts";

/** With `CHANGED`, each scenario has the regression that it is named for. */
const SUITE = `
  import { agent, liveModel, scenario, script, scriptedModel, tool } from "offbook";
  const { BASE_URL, CHANGED } = process.env;
  export default ["unchanged", "varies", "tool", "script", "call", "later prompt", "prompt", "longer prompt", "setting", "model", "answers"].map((name) => {
    const has = (regression) => CHANGED && name === regression;
    const survey = agent({ name: "survey", instructions: "" });
    const run = (_, ctx) => new Promise((done) => setTimeout(done, has("tool") ? 9000 : 100)).then(() => ctx.handoff(survey));
    return scenario({
      name,
      trials: name === "varies" || name === "answers" ? 4 : 1,
      agent: agent({
        name: "desk",
        instructions: (ctx) =>
          name + (has("prompt") ? " Talk." : " Help.").repeat(has("longer prompt") || (has("later prompt") && ctx.history.length > 1) ? 100 : 10),
        onEnter: has("call") ? (ctx) => ctx.reply() : undefined,
        tools: { finish: tool({ description: "", run }) },
      }),
      caller: script(["Hello", "Bye"]),
      model: liveModel({ baseURL: BASE_URL, model: has("model") ? "gpt-4.1" : "gpt-4.1-mini", maxOutputTokens: has("setting") ? 900 : 90 }),
      models: { survey: scriptedModel(() => "Thanks.", { latencyMs: has("script") ? 9000 : 100, like: "gpt-4.1-mini" }) },
    });
  });`;

test("a new recording may be slower and wordier by chance, but the code may not be", async () => {
  let isSecond = false;
  const { baseURL } = await provider(({ messages }) => {
    if (messages.at(-1).content === "Bye") return { calls: [["finish"]] };
    const words =
      !isSecond || messages[0].content.startsWith("longer")
        ? 10
        : messages[0].content.startsWith("answers")
          ? 1000
          : 30;
    return { text: "word ".repeat(words), usage: [100, words], delayMs: isSecond ? 20 : 0 };
  });
  const { offbook } = project({ "a.scenario.ts": SUITE });
  const record = (flag, env) =>
    offbook(["run", "--in-process", "--rerecord", "--json", flag], { BASE_URL: baseURL, ...env });
  expect((await record("--update-baseline")).code).toBe(0);
  isSecond = true;
  const { code, stdout } = await record("--baseline", { CHANGED: "1" });
  // The real time of a call is the machine's, so its totals are left out.
  const changes = JSON.parse(stdout).changes.filter(
    ({ scenario, kind, message }) =>
      !(kind === "latency" && (/^(model|prompt|longer|setting)/.test(scenario) || message.includes("typical"))),
  );
  expect(code).toBe(1);
  expect(changes.map(({ scenario, message }) => `${scenario}: ${message.replace(/,? rose.*/, "")}`)).toEqual([
    "tool: Latency outside the provider",
    "script: Latency outside the provider",
    "call: The number of model calls",
    "later prompt: The length of a prompt, in characters",
    "prompt: Cost",
    "longer prompt: The length of a prompt, in characters",
    "setting: Cost",
    "model: Cost",
    "answers: The number of tokens in a typical answer",
  ]);
});
