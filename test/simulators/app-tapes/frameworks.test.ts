/** Apps and recorded traffic, through the tape of an app's own provider. */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { INSTRUCTIONS } from "../../fixtures/apps/parcels.ts";
import { appProvider } from "../../support/app-provider.ts";
import { needsData } from "../../support/needs.ts";

const LINES = ["Where is P7?", "Is there duty to pay?", "It never came"];
const ANSWERS = [
  { text: "Let me look.", calls: [["find_parcel", { id: "P7" }]] },
  { text: ["It was ", "delivered."] },
  { calls: [["ask_customs", { input: "What is Norway's duty?" }]] },
  { calls: [["look_up_duty", { country: "NO" }]] },
  "Twelve percent.",
  "The duty is 12%.",
  { calls: [["transfer_to_claims"]] },
  { calls: [["open_claim", { id: "P7" }]] },
  "I opened a claim.",
];

test.for([
  ["openai", "/v1"],
  ["anthropic", ""],
  ["ai-sdk", "/v1"],
  ["langgraph", "/v1"],
  ["mastra", "/v1"],
  ["openai-agents", "/v1"],
  ["google", ""],
])("%s sends its provider the same bytes as it does alone, and replays", async ([name, path]) => {
  const { newConversation } = await import(`../../fixtures/apps/${name}.ts`);
  const [alone, taped] = await Promise.all([1, 2].map(() => appProvider((_, index) => ANSWERS[index])));
  const openOn = (provider) => () => newConversation({ baseURL: provider.origin + path, apiKey: "key-0123456789" });
  const answer = openOn(alone)();
  for (const line of LINES) for await (const _ of await answer(line));

  const options = {
    lines: LINES,
    agents: INSTRUCTIONS,
    expect: { stack: ["tracker", "tracker > customs", "tracker", "claims"], says: "I opened a claim." },
  };
  const recorded = await taped.play(openOn(taped), { ...options, tapes: "record" });
  taped.stop();
  alone.stop();
  const sentTo = ({ requests }) =>
    requests.map(({ url, bytes, headers: { host: _, ...headers } }) => ({ url, body: `${bytes}`, headers }));
  expect(recorded.reason).toBeNull();
  expect(sentTo(taped)).toHaveLength(ANSWERS.length);
  expect(sentTo(taped)).toEqual(sentTo(alone));
  expect(taped.tape()).not.toMatch(/key-0123456789|127\.0\.0\.1/);
  // On another port, where nothing listens either.
  expect(await taped.play(openOn(alone), options)).toMatchObject({ reason: null, digest: recorded.digest });
});

test("recorded traffic passes through whole, on record and on replay", async (context) => {
  const folder = needsData(context, "WIRE_FIXTURES");
  for (const file of readdirSync(folder).filter((name) => name.endsWith(".json"))) {
    const exchanges = JSON.parse(readFileSync(join(folder, file), "utf8"));
    const bodies = exchanges.map(({ body }) => (typeof body === "string" ? body : JSON.stringify(body)));
    const provider = await appProvider((_, index) => {
      const { status, contentType } = exchanges[index];
      const bytes = Buffer.from(bodies[index]);
      const pieces = Array.from({ length: 7 }, (_, at) =>
        bytes.subarray((at * bytes.length) / 7, ((at + 1) * bytes.length) / 7),
      );
      return { status, headers: { "content-type": contentType }, body: pieces };
    });
    const play = async (tapes) => {
      const received = [];
      const answer = async () => {
        for (const { uri, request } of exchanges) {
          const init = { method: "POST", body: JSON.stringify(request) };
          const response = await fetch(provider.origin + new URL(uri).pathname, init);
          received.push([response.status, response.headers.get("content-type"), await response.text()]);
        }
        return "Done.";
      };
      const { verdict, digest } = await provider.play(() => answer, { tapes });
      return { file, received, verdict, digest };
    };
    const recorded = await play("record");
    provider.stop();

    const [{ status }] = exchanges;
    expect(recorded).toMatchObject({
      file,
      received: exchanges.map((each, index) => [each.status, each.contentType, bodies[index]]),
      verdict: { 200: "pass", 400: "fail", 404: "fail", 429: "error" }[status],
    });
    expect(provider.requests.map(({ bytes }) => `${bytes}`)).toEqual(
      exchanges.map((each) => JSON.stringify(each.request)),
    );
    if (status === 429) expect(provider.tape()).toBe("");
    else expect(await play("replay")).toEqual(recorded);
  }
});
