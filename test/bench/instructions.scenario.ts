/** `TURNS` turns under about `CHARACTERS` of instructions, which are new in each. With `BASE_URL` its model is live. */
import { agent, liveModel, scenario, script, scriptedModel } from "offbook";

const { BASE_URL: baseURL, CHARACTERS, TURNS } = process.env;
const RULES = "".padEnd(Number(CHARACTERS), "Answer in one sentence, and never promise a refund.\n");
const questions = Array.from({ length: Number(TURNS) }, (_, index) => `Question ${index}`);

export default scenario({
  name: "changing instructions",
  agent: agent({ name: "desk", instructions: () => `${RULES}\nThe request's id is ${crypto.randomUUID()}.` }),
  caller: script(questions),
  model: baseURL
    ? liveModel({ baseURL, model: "stand-in" })
    : scriptedModel({ desk: questions.map(() => "An answer.") }, { like: "openai/gpt-4.1" }),
});
