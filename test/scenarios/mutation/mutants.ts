/** The mutants of a case, derived from its trace. Each can tell from its own run whether it was really applied. */

export const CRASH = "a planted bug";
export const DECOY = "decoy";
export const renamed = (tool) => `${tool}_v2`;

const ofType = (events, wanted) => events.filter(({ type }) => type === wanted);
const unique = (items) => [...new Map(items.map((item) => [item.subject, item])).values()];
const repliesIn = (events) => ofType(events, "speech").filter(({ text }) => text !== "");
const handoffsIn = (events) => ofType(events, "transition").filter(({ kind }) => kind === "handoff");

/** The tools that the agent was offered. An HTTP agent lists none, so for it they are those that it called. */
function toolsOf(events, agent) {
  const own = events.filter((event) => event.agent === agent);
  const offered = ofType(own, "model_request").flatMap(({ tools = [] }) => tools);
  const succeeded = ofType(own, "tool_call").filter(({ id }) =>
    ofType(events, "tool_result").some((result) => result.id === id && result.errorKind !== "unknown-tool"),
  );
  return own.length === 0 ? undefined : [...offered, ...(offered.length > 0 ? [] : succeeded.map(({ name }) => name))];
}

export function mutantsOf(control) {
  const calls = ofType(control, "tool_call").toReversed();
  const tools = unique(calls.map(({ name, agent }) => ({ subject: name, tool: name, agent })));
  const handoffs = handoffsIn(control)
    .toReversed()
    .map((event) => ({
      subject: `${event.from} to ${event.to}`,
      from: event.from,
      to: event.to,
      requestsBefore: ofType(control.slice(0, control.indexOf(event)), "model_request").filter(
        ({ agent }) => agent === event.to,
      ).length,
    }));
  const replies = repliesIn(control);
  return [
    ...tools.flatMap(({ agent, ...target }) => [
      { ...target, kind: "delete", wasApplied: (events) => toolsOf(events, agent)?.includes(target.tool) === false },
      { ...target, kind: "rename", wasApplied: (events) => toolsOf(events, agent)?.includes(renamed(target.tool)) },
      {
        ...target,
        kind: "crash",
        wasApplied: (events, reason) =>
          [reason, ...events.map(({ error }) => error)].some((text) => text?.includes(CRASH)),
      },
    ]),
    ...unique(handoffs).map((handoff) => ({
      ...handoff,
      kind: "reroute",
      wasApplied: (events) => handoffsIn(events).some(({ from, to }) => from === handoff.from && to === DECOY),
    })),
    ...replies.map(({ text }, index) => ({
      kind: "silence",
      subject: text,
      text,
      wasApplied(events) {
        const said = repliesIn(events).map((reply) => reply.text);
        return !said.includes(text) && replies.slice(0, index).every((earlier, at) => earlier.text === said[at]);
      },
    })),
  ];
}
