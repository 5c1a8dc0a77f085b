/** A stand-in for a model provider, on loopback. No real model is behind it. */
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

/**
 * `answer(body, index, headers, url)` gives text, `{ text, calls, usage, delayMs, tailMs, tail, finish, cut, delta }` to stream in OpenAI's chat
 * format, or `{ status, headers, contentType, body }` to send as it is.
 */
export async function serveProvider(answer) {
  const provider = { requests: [], open: 0, peak: 0 };
  const server = createServer(async (request, response) => {
    const body = await json(request);
    provider.peak = Math.max(provider.peak, ++provider.open);
    const given = await answer(body, provider.requests.push(body) - 1, request.headers, request.url);
    const reply = typeof given === "string" ? { text: given } : given;
    if (reply.delayMs) await sleep(reply.delayMs);
    const { status = 200, contentType = status === 200 ? "text/event-stream" : "application/json" } = reply;
    response.writeHead(status, { "content-type": contentType, ...reply.headers });
    if (reply.body === undefined) await stream(reply, response);
    else response.write(typeof reply.body === "string" ? reply.body : JSON.stringify(reply.body));
    provider.open--;
    if (reply.cut === "reset") response.destroy();
    else response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  provider.baseURL = `http://127.0.0.1:${server.address().port}/v1`;
  provider.stop = () => server.close().closeAllConnections();
  return provider;
}

async function stream({ text, calls, usage = [100, 10], tailMs, tail, finish, cut, delta }, response) {
  const send = (chunk) => response.write(`data: ${JSON.stringify(chunk)}\n\n`);
  const tool_calls = calls?.map(([name, input = {}, id = "call_1"], index) => ({
    index,
    id,
    type: "function",
    function: { name, arguments: typeof input === "string" ? input : JSON.stringify(input) },
  }));
  send({ choices: [{ index: 0, delta: { role: "assistant", content: text, tool_calls, ...delta } }] });
  if (tailMs) await sleep(tailMs);
  if (cut) return;
  send({ choices: [{ index: 0, delta: { content: tail }, finish_reason: finish ?? (calls ? "tool_calls" : "stop") }] });
  if (usage) send({ choices: [], usage: { prompt_tokens: usage[0], completion_tokens: usage[1] } });
  response.write("data: [DONE]\n\n");
}

export const refusal = (status, message, headers) => ({ status, headers, body: { error: { message } } });
