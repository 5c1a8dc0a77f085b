import { expect, test } from "vitest";
import { textResponse } from "../../../../engine/adapters/app/text-response.ts";

const USES = {
  json: (response) => response.json(),
  text: (response) => response.text(),
  bytes: async (response) => [...new Uint8Array(await response.arrayBuffer())],
  blob: async (response) => (await response.blob()).type,
  stream: (response) => new Response(response.body, response).text(),
  lock: (response) => void response.body.getReader(),
  cancel: (response) => response.body.cancel(),
  clone: async (response) => [response.clone().status, await response.clone().text()],
  head: (response) => [response.bodyUsed, response.status, [...response.headers], response.constructor === Response],
};

async function outcomesOf(response, uses) {
  const outcomes = [];
  for (const use of uses) outcomes.push(await (async () => USES[use](response))().catch((error) => error.name));
  return outcomes;
}

test.each(['{"é":1}', '\uFEFF{"a":1}', "no JSON", ""])("any two uses of %j go as with a Response", async (text) => {
  const init = { status: 429, headers: { "content-type": "application/json" } };
  for (const uses of Object.keys(USES).flatMap((first) => Object.keys(USES).map((second) => [first, second, "head"]))) {
    const expected = await outcomesOf(new Response(text, init), uses);
    expect(await outcomesOf(textResponse(text, init), uses), uses.join()).toEqual(expected);
  }
});
