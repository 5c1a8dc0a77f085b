/** An example's conversation as an HTTP agent reports it, on loopback. The examples have no such agent of their own. */
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { httpAgent, scenario, script } from "offbook";
import { onTestFinished } from "vitest";
import { CRASH, DECOY, renamed } from "./mutants.ts";

/** The protocol's events for the greeting, and then for each turn. It has none for what a sub-agent does. */
function repliesOf(trace) {
  const replies = [[]];
  for (const event of trace.slice(
    0,
    trace.findIndex(({ type }) => type === "ending"),
  )) {
    const { type, kind, to, session = 0 } = event;
    const add = (reported) => replies.at(-1).push(reported);
    if (type === "caller_turn") replies.push([]);
    else if (type === "speech") add({ say: event.text });
    else if (kind === "spawn") add({ spawn: to });
    else if (session !== 0) continue;
    else if (kind === "handoff" || kind === "delegate") add({ [kind]: to });
    else if (kind === "return") add({ return: true, result: event.result, error: event.error });
    else if (type === "tool_call") {
      const { output, error } = trace.find((other) => other.type === "tool_result" && other.id === event.id);
      add({ call: event.name, input: event.input, output, error });
    }
  }
  return replies;
}

function mutate(replies, { kind, tool, from, to, text }, first) {
  let active = first;
  const mutateEvent = (event) => {
    if (event.handoff) {
      const sender = active;
      active = event.handoff;
      return kind === "reroute" && sender === from && active === to ? { handoff: DECOY } : event;
    }
    if (event.say) return event.say === text ? [] : event;
    if (!event.call || event.call !== tool) return event;
    const crashed = { call: tool, input: event.input, error: `TypeError: ${CRASH}` };
    return { delete: [], rename: { ...event, call: renamed(tool) }, crash: crashed }[kind];
  };
  return replies.map((events) => events.flatMap(mutateEvent));
}

/** Gives a function from a mutant to the twin's scenario. It expects nothing, so only defaults and the baseline judge. */
export async function serveTwin(name, trace) {
  const replies = repliesOf(trace);
  const first = trace.find(({ kind }) => kind === "start").to;
  let served = replies;
  const server = createServer(async (request, response) => {
    const { messages } = await json(request);
    response.end(JSON.stringify({ events: served[messages.filter(({ role }) => role === "user").length] }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  const twin = scenario({
    name,
    agent: httpAgent({ url, name: first, greets: replies[0].length > 0, latencyMs: 400 }),
    caller: script(trace.flatMap(({ type, text }) => (type === "caller_turn" ? text : []))),
  });
  return (mutant) => {
    served = mutate(replies, mutant, first);
    return twin;
  };
}
