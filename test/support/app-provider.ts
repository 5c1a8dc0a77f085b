/** A stand-in, on loopback, for the provider that an app itself calls. */
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { app, run, scenario, script } from "offbook";
import { onTestFinished } from "vitest";
import { providerApiAt } from "../../engine/formats/apis.ts";
import { tapesIn } from "./live.ts";
import { project } from "./project.ts";

/**
 * `answer(request, index)` gives `{ status, headers, body, cut }`, or for a model call text or `{ text, calls }`. A `body`
 * or a `text` may be a list of pieces, which are sent apart.
 */
export async function appProvider(answer) {
  const requests = [];
  const server = createServer(async (incoming, response) => {
    const bytes = await buffer(incoming);
    const url = new URL(incoming.url, origin);
    const api = providerApiAt(url);
    const call = api && { url, body: JSON.parse(`${bytes}`) };
    const request = { url: incoming.url, headers: incoming.headers, bytes, ...api?.readRequest(call) };
    const index = requests.push(request) - 1;
    const given = await answer(request, index);
    const reply = given.body === undefined ? modelReply(api, call, request, given, index) : given;
    response.writeHead(reply.status ?? 200, { "content-type": "application/json", ...reply.headers });
    for (const [at, piece] of [reply.body].flat().entries()) {
      if (at > 0) await sleep(given.gapMs ?? 0);
      response.write(typeof piece === "string" || piece instanceof Uint8Array ? piece : JSON.stringify(piece));
    }
    if (given.cut) response.socket.end();
    else response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const origin = `http://127.0.0.1:${server.address().port}`;
  const stop = () => server.close().closeAllConnections();
  onTestFinished(stop);

  const tapeDir = project().folder;
  return {
    origin,
    baseURL: `${origin}/v1`,
    requests,
    stop,
    tapeDir,
    tape: () =>
      tapesIn(tapeDir)
        .map((path) => readFileSync(path, "utf8"))
        .join(""),
    play: (open, { tapes, prune, seed, lines = ["Hello"], agents, ...rest } = {}) =>
      run(scenario({ name: "test", agent: app(open, { agents }), caller: script(lines), ...rest }), {
        tapeDir,
        tapes,
        prune,
        seed,
      }),
  };
}

function modelReply(api, call, { stream }, given, index) {
  const { text = [], calls = [], cut } = typeof given === "string" ? { text: given } : given;
  const pieces = [text].flat();
  const answer = {
    id: `resp_${index}`,
    text: pieces.join(""),
    calls: calls.map(([name, input = {}], at) => ({
      callId: `call_${index}_${at}`,
      name,
      arguments: JSON.stringify(input),
    })),
    finishReason: calls.length > 0 ? "tool-calls" : "stop",
    usage: { inputTokens: 100, outputTokens: 10 },
  };
  if (!stream) return { body: api.writeAnswer(answer, call), headers: given.headers };
  const writer = api.writeStream(answer.id, call);
  const body = [...pieces.map((piece) => writer.text(piece)), ...(cut ? [] : [writer.end(answer), ""])];
  return { body, headers: { "content-type": writer.contentType, ...given.headers } };
}
