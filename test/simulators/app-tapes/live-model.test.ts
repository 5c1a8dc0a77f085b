import { liveModel } from "offbook";
import { expect, test } from "vitest";
import { appProvider } from "../../support/app-provider.ts";
import { client } from "../../support/chat-app.ts";

const schema = { type: "object", properties: {}, required: [], additionalProperties: false };
const REQUEST = {
  model: "gpt-4.1-mini",
  input: "Hello",
  temperature: 0,
  top_p: 0.5,
  max_output_tokens: 50,
  parallel_tool_calls: false,
  tool_choice: "none",
  tools: [{ type: "function", name: "find", parameters: schema, strict: true }, { type: "web_search" }],
  text: { format: { type: "json_schema", name: "reply", schema, strict: true } },
};

test("a live model is sent the app's settings under its own, and they are part of the tape's key", async () => {
  const provider = await appProvider(() => "{}");
  const model = liveModel({ baseURL: provider.baseURL, model: "stand-in", topP: 0.9 });
  const play = (change, tapes) =>
    provider.play(() => async () => (await client().responses.create({ ...REQUEST, ...change })).output_text, {
      model,
      tapes,
    });
  const recorded = await play({}, "record");

  expect(JSON.parse(`${provider.requests[0].bytes}`)).toMatchObject({
    model: "stand-in",
    temperature: 0,
    top_p: 0.9,
    max_tokens: 50,
    parallel_tool_calls: false,
    tool_choice: "none",
    tools: [{ function: { name: "find", strict: true } }],
    response_format: { type: "json_schema", json_schema: { name: "reply", schema, strict: true } },
  });
  expect(await play({})).toMatchObject({ reason: null, digest: recorded.digest });
  for (const [name, value] of [
    ["model", "no-such-model"],
    ["tool_choice", "required"],
    ["tools", REQUEST.tools.slice(0, 1)],
  ]) {
    expect((await play({ [name]: value })).reason).toContain(`The setting ${name} differs`);
  }
});
