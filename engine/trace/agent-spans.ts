import type { TraceEvent, TransitionKind } from "./events.ts";

/** The time that an agent, task, group or sub-agent spends on a stack, from entering to leaving. */
export interface AgentSpan {
  agent: string;
  session: number;
  /** How it came onto the stack. */
  kind: TransitionKind;
  /** Who waits for it. */
  parent: AgentSpan | undefined;
  depth: number;
  /** The events at which it came and went. One that never left ends with the trace. */
  seq: number;
  endSeq: number;
  error?: string;
}

export interface AgentSpans {
  agentSpans: AgentSpan[];
  /** By `seq`: the span to which each model request and tool call belongs. */
  owners: Map<number, AgentSpan>;
}

export function agentSpansOf(events: readonly TraceEvent[]): AgentSpans {
  const agentSpans: AgentSpan[] = [];
  const owners = new Map<number, AgentSpan>();
  let open: AgentSpan[] = [];
  const find = (agent: string | null, session?: number): AgentSpan | undefined =>
    open.findLast((span) => span.agent === agent && (session === undefined || span.session === session));
  events.forEach((event, seq) => {
    if (event.type === "model_request" || event.type === "tool_call") {
      const owner = find(event.agent, event.session);
      if (owner) owners.set(seq, owner);
    }
    if (event.type !== "transition") return;
    const { kind, session, from, to, error } = event;
    const nests = kind === "delegate" || kind === "spawn";
    // A sub-agent's parent is in another session, and never a sibling of the same name.
    const origin =
      kind === "spawn" ? open.findLast((span) => span.agent === from && span.kind !== kind) : find(from, session);
    if (origin && !nests) {
      Object.assign(origin, { endSeq: seq, error });
      open = open.filter((span) => span !== origin);
    }
    if (to === null || kind === "return") return;
    const parent = nests ? origin : origin?.parent;
    const span = {
      agent: to,
      session,
      kind,
      parent,
      depth: parent ? parent.depth + 1 : 0,
      seq,
      endSeq: events.length - 1,
    };
    agentSpans.push(span);
    open.push(span);
  });
  return { agentSpans, owners };
}
