/** Providers' answers, read. A script has no finish reason or cache of its own, so these use the codecs directly. */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createParser } from "eventsource-parser";
import { describe, expect, test } from "vitest";
import { providerApiAt } from "../../../engine/formats/apis.ts";
import { needsData } from "../../support/needs.ts";

function readStream(api, body) {
  const reader = api.readStream();
  const added = [];
  createParser({ onEvent: ({ data }) => added.push(reader.read(data)) }).feed(body);
  const answer = reader.end();
  expect(added.map(({ text }) => text ?? "").join("")).toBe(answer.text);
  expect(added.some(({ hasCall }) => hasCall)).toBe(answer.calls.length > 0);
  return answer;
}

const eventsOf = (...events) => events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join("");
const calls = ["c1", "c2"].map((callId) => ({ callId, name: "find", arguments: `{"id":"${callId}"}` }));

describe.each(["chat/completions", "responses", "messages", "models/m:streamGenerateContent?alt=sse"])("%s", (path) => {
  const call = {
    url: new URL(path, "http://localhost/v1/"),
    body: { model: "m", stream_options: { include_usage: true } },
  };
  const api = providerApiAt(call.url);
  const usage = { inputTokens: 30, cachedTokens: 20, outputTokens: 5 };
  function streamOf(answer) {
    const writer = api.writeStream(answer.id, call);
    return [[...answer.text].map(writer.text).join(""), writer.end(answer)];
  }

  test.each([
    ["stop", "", []],
    ["tool-calls", "", calls],
    ["tool-calls", "Wait.", calls],
    ["length", "It is", []],
    ["content-filter", "No", []],
  ])("reads what it writes for %s with the text %j", (finishReason, text, calls) => {
    const answer = { id: "a1", text, calls, finishReason, usage };
    expect(api.readAnswer(JSON.parse(JSON.stringify(api.writeAnswer(answer, call))))).toMatchObject(answer);
    expect(readStream(api, streamOf(answer).join(""))).toMatchObject(answer);
  });

  test("a cut stream, an error and another body are no answers", () => {
    const [start, end] = streamOf({ id: "a1", text: "Hi", calls: [], finishReason: "stop" });
    const error = api.writeError(500, "Overloaded");
    expect(() => readStream(api, start)).toThrow("stopped before it was complete");
    expect(() => readStream(api, start + eventsOf(error) + end)).toThrow("Overloaded");
    expect(() => api.readAnswer(error)).toThrow("Overloaded");
    expect(() => api.readAnswer({ ok: true })).toThrow("The provider's answer");
  });
});

test("a Chat Completions stream may give its calls no index, and end with no finish reason", () => {
  const chunks = calls.map(({ callId: id, ...called }) => ({
    choices: [{ delta: { tool_calls: [{ id, function: called }] } }],
  }));
  const api = providerApiAt(new URL("http://localhost/chat/completions"));
  expect(readStream(api, `${eventsOf(...chunks)}data: [DONE]\n\n`)).toMatchObject({
    calls,
    finishReason: "tool-calls",
  });
});

test("recorded requests are accepted, and each streamed answer is what the next request holds", (context) => {
  const folder = needsData(context, "WIRE_FIXTURES");
  let compared = 0;
  for (const file of readdirSync(folder).filter((name) => name.endsWith(".json"))) {
    let last;
    for (const { uri, request: body, status, body: sent } of JSON.parse(readFileSync(join(folder, file), "utf8"))) {
      const url = new URL(uri);
      const api = providerApiAt(url, body);
      const { items } = api.readRequest({ url, body });
      if (last) {
        const brief = ({ name, arguments: text }) => [name, JSON.parse(text)];
        expect(
          items
            .filter(({ type }) => type === "call")
            .slice(-last.calls.length)
            .map(brief),
        ).toEqual(last.calls.map(brief));
        expect(items.findLast(({ type }) => type === "assistant")?.text ?? "").toBe(last.text);
        compared++;
      }
      if (status !== 200) expect(() => api.readAnswer(sent)).toThrow(sent.error.message);
      else {
        last = readStream(api, sent);
        expect(last.finishReason).toBe(last.calls.length > 0 ? "tool-calls" : "stop");
        expect(Math.min(last.usage.inputTokens, last.usage.outputTokens)).toBeGreaterThan(0);
      }
    }
  }
  expect(compared).toBe(5);
});
