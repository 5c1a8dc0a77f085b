import { readFileSync } from "node:fs";
import { createOpenAI } from "@ai-sdk/openai";
import { agent, app, judge, liveModel, run, simulatedCaller } from "offbook";
import OpenAI from "openai";
import { expect, test } from "vitest";
import { appProvider } from "../support/app-provider.ts";
import { chat, provider, tapesIn } from "../support/live.ts";
import { project } from "../support/project.ts";
import { refusal } from "../support/provider.mjs";

const numbered = (_, index) => `Answer ${index}.`;
const runVariants = (test, options) =>
  Promise.all(Object.keys(test.variants).map((variant) => run(test, { tapes: "live", variant, ...options })));
const answersOf = (results) => new Set(results.map(({ messages }) => messages.at(-1).text));

test("three variants that differ in the last of six calls take eight live calls a trial", async () => {
  const server = await provider((body, index) => ({
    delayMs: 20,
    ...(JSON.stringify(body.messages.at(-1)).includes("Bill") && body.tools
      ? { calls: [["billing"]] }
      : { text: numbered(body, index) }),
  }));
  const suite = (...names) => `import { agent, liveModel, scenario, script, tool } from "offbook";
    const billing = agent({ name: "billing", instructions: "Bill." });
    const transfer = tool({ description: "Transfer.", run: (_, ctx) => ctx.handoff(billing) });
    export default scenario({
      name: "bill", trials: 2, caller: script(["1", "2", "3", "4", "Bill"]),
      agent: agent({ name: "desk", instructions: "Help.", tools: { billing: transfer } }),
      model: liveModel({ baseURL: "${server.baseURL}", model: "gpt-4.1" }),
      variants: { ${names.map((name) => `${name}: { instructions: { billing: "Be ${name}." } }`)} },
    });`;
  const { offbook, query, write } = project({ "a.scenario.ts": suite("kind", "brief", "curt") });
  const column = (name, batch) => query(`SELECT ${name} FROM runs WHERE batch = ${batch} ORDER BY variant, trial`);

  const recorded = await offbook(["run", "--record", "--workers", "2"]);
  expect(recorded.stdout).toMatch(/^16 live calls \S+ 20 reused from other variants, 36 calls recorded$/m);
  expect(server.requests).toHaveLength(16);
  // Each trial has four shared replies, and then one for each variant.
  expect(query("SELECT DISTINCT text FROM messages WHERE text LIKE 'Answer%'")).toHaveLength(14);

  write("a.scenario.ts", suite("kind", "brief", "curt", "warm"));
  await offbook(["run", "--record", "--variant", "warm"]);
  expect(server.requests).toHaveLength(18);

  server.stop();
  write("a.scenario.ts", suite("kind", "brief", "curt"));
  expect((await offbook(["run"])).code).toBe(0);
  expect(column("digest", 3)).toEqual(column("digest", 1));
});

test("variants share no answer between servers, headers, prices or model objects", async () => {
  const [one, two] = [await provider(numbered), await provider((_, index) => `Other ${index}.`)];
  const at = ({ baseURL }, rest) => ({ model: liveModel({ baseURL, model: "stand-in", ...rest }) });
  const sdkAt = ({ baseURL }) => ({ model: liveModel(createOpenAI({ baseURL, apiKey: "k" }).chat("m")) });
  const sdk = sdkAt(one);
  const different = {
    one: {},
    two: at(two),
    routed: at(one, { headers: { route: "b" } }),
    free: at(one, { free: true }),
  };
  const variants = { ...different, sdk, sdkTwo: sdkAt(two), sameUrl: at(one), sameObject: sdk };
  expect(answersOf(await runVariants(chat(one.model, { variants }))).size).toBe(6);
  expect([one.requests.length, two.requests.length]).toEqual([4, 2]);
});

test("a variant's agent shares the scenario's model object, but not one of its own", async () => {
  const { baseURL, requests } = await provider(numbered);
  const sdk = () => liveModel(createOpenAI({ baseURL, apiKey: "k" }).chat("m"));
  const asking = (model) => ({ agent: agent({ name: "a", instructions: "Help.", model }) });
  await runVariants(chat(sdk(), { variants: { plain: {}, twin: asking(), own: asking(sdk()), other: asking(sdk()) } }));
  expect(requests).toHaveLength(3);
});

test("neither variant's request always reaches the provider first", async () => {
  const { model, requests } = await provider(numbered);
  const variants = { a: { instructions: { a: "A." } }, b: { instructions: { a: "B." } } };
  const firsts = new Set();
  for (let trial = 1; trial <= 40 && firsts.size < 2; trial++) {
    await runVariants(chat(model, { variants }), { trial });
    firsts.add(requests.at(-2).messages[0].content);
  }
  expect(firsts.size).toBe(2);
});

test("a failure is not shared, and a variant that is run again gets a new sample", async () => {
  const { model } = await provider((body, index) => (index === 0 ? refusal(400, "No.") : numbered(body, index)));
  const twins = chat(model, { variants: { a: {}, b: {} } });
  expect((await runVariants(twins)).map(({ verdict }) => verdict)).toEqual(["error", "pass"]);
  expect(answersOf([await run(twins, { tapes: "live", variant: "b" })])).toEqual(new Set(["Answer 2."]));
});

test("an app's variants share answers and embeddings, but not what the provider keeps", async () => {
  const server = await appProvider((request, index) =>
    request.url.includes("chat") ? numbered(request, index) : { body: { id: `${index}`, data: [] } },
  );
  const open = () => async (content) => {
    const client = new OpenAI({ baseURL: server.baseURL, apiKey: "k" });
    await client.embeddings.create({ model: "e", input: content });
    await client.conversations.create();
    const { choices } = await client.chat.completions.create({ model: "m", messages: [{ role: "user", content }] });
    return choices[0].message.content;
  };
  const results = await runVariants(chat(undefined, { agent: app(open), variants: { a: {}, b: {} } }));
  expect(answersOf(results).size).toBe(1);
  expect(server.requests.map(({ url }) => url.split("/")[2]).sort()).toEqual([
    "chat",
    "conversations",
    "conversations",
    "embeddings",
  ]);
});

test("the caller and the judge are recorded under the user's words, and not Offbook's", async () => {
  const ruling = JSON.stringify({ evidence: ["Shipped"], verdict: "pass" });
  const answers = ["Where is it?", "Shipped.", "###STOP###", "Well.", ruling];
  const { model, requests } = await provider((_, index) => answers[index]);
  const tapeDir = project().folder;
  const asking = (goal, criteria) =>
    chat(model, { caller: simulatedCaller({ goal, model }), check: judge({ criteria, model }) });
  expect((await run(asking("Find it.", "It is found."), { tapes: "record", tapeDir })).failures).toEqual([]);

  const taped = tapesIn(tapeDir).map((path) => readFileSync(path, "utf8"));
  const ownWords = [requests[0], requests[4]].flatMap(({ messages }) => [messages[0], messages.at(-1)]);
  for (const { content } of ownWords) expect(taped.join()).not.toContain((content.at(-1).text ?? content).slice(0, 25));
  for (const changed of [asking("Lose it.", "It is found."), asking("Find it.", "It is lost.")])
    expect((await run(changed, { tapeDir })).failures).toMatchObject([{ code: "bench.tape-miss" }]);
});
