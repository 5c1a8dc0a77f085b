/** Puts the routing of a pattern around a conversation's work: who makes each step, and which calls move control. */
import { FINISH_TOOL, ROUTING_TOOL_BUILDERS } from "../../engine/agents/pattern-prompts.ts";
import type { Json } from "../../engine/trace/json.ts";
import type { MultiAgentPattern, Pattern } from "../../engine/trace/pattern-estimate.ts";
import type { Message } from "../../engine/trace/thread.ts";

export interface RoutingCall {
  name: string;
  input: Json;
  result: string;
}

/** A model call that only the pattern needs. */
export interface RoutingStep {
  text?: string;
  calls: RoutingCall[];
}

export interface RoutingMove {
  /** A task ends with `return`, and a sub-agent with `report`. */
  move: "handoff" | "delegate" | "return" | "spawn" | "report";
  to: string;
  /** All that the receiver is shown at first, if that is not the shared history. */
  history?: readonly Message[];
  /** On a `return`: how many messages the next call was shown. LiveKit adds the task's talk only after that call. */
  nextMessageCount?: number;
  /** On a `spawn`: it runs at the same time as the sub-agent before it. */
  parallel?: boolean;
}

export type RoutedAction<Step> = RoutingMove | { agent: string; step: Step } | { agent: string; routing: RoutingStep };

/** What one agent does in a turn without a break. */
export interface TurnSegment<Step> {
  /** Unset if whoever has the conversation can do it. */
  by?: string;
  /** Steps that come before control moves to it, such as the caller's words. */
  before?: Step[];
  steps: Step[];
  /** Its words to the caller, which the router says for a sub-agent. */
  reply?: Step;
  /** What it is told as a sub-agent, and what it answers. */
  brief: string;
  report: string;
  /** Whether control goes back to the router afterwards, and with what words. */
  returnsToRouter?: boolean;
  findings?: string;
  /** The app's code or a working tool passes control to it, which takes no model call. */
  isAutomatic?: boolean;
  /** How a recorded flow passed control to it. That stands under the pattern which it belongs to. */
  entry?: { pattern: MultiAgentPattern; from: string; actions: RoutedAction<Step>[] };
  /** Likewise, how it answered as a sub-agent. */
  exit?: RoutedAction<Step>[];
}

export const DEFAULT_TOOL_RESULT_TEXT = "Done.";

/** The actions of each turn. */
export function routeTurns<Step>(
  pattern: Pattern,
  router: string,
  turns: readonly TurnSegment<Step>[][],
): RoutedAction<Step>[][] {
  const routing = new TurnRouter<Step>(pattern, router);
  return turns.map((turn) => routing.actionsOf(turn));
}

class TurnRouter<Step> {
  readonly #pattern: Pattern;
  readonly #router: string;
  /** `call` started the task, and gets its summary. */
  readonly #stack: { agent: string; call?: RoutingCall }[];
  #actions: RoutedAction<Step>[] = [];
  /** The router's latest calls to sub-agents, while more can join them. */
  #asks: RoutingCall[] = [];

  constructor(pattern: Pattern, router: string) {
    this.#pattern = pattern;
    this.#router = router;
    this.#stack = [{ agent: router }];
  }

  get #active(): string {
    return this.#stack.at(-1)?.agent ?? this.#router;
  }

  actionsOf(turn: readonly TurnSegment<Step>[]): RoutedAction<Step>[] {
    this.#actions = [];
    this.#asks = [];
    turn.forEach((work, index) => {
      this.#addSteps(work.before ?? []);
      const { entry, by, reply } = work;
      const keepsEntry = entry?.pattern === this.#pattern && entry.from === this.#active;
      if (keepsEntry) this.#add(...entry.actions);
      if (this.#pattern === "subagents") this.#workAsSubAgent(work, keepsEntry);
      else {
        const previous = turn[index - 1];
        if (this.#pattern !== "single" && by !== undefined && by !== this.#active) {
          if (previous?.returnsToRouter) this.#pass(this.#router, work, previous.findings);
          this.#pass(by, work);
        }
        this.#addSteps(work.steps);
      }
      if (reply !== undefined) this.#addSteps([reply]);
    });
    return this.#actions;
  }

  /** A specialist keeps the conversation until another is needed. */
  #pass(to: string, { isAutomatic }: TurnSegment<Step>, findings?: string): void {
    const route = (routing: RoutingStep): void => {
      if (!isAutomatic) this.#add({ agent: this.#active, routing });
    };
    if (to === this.#active) return;
    if (this.#pattern === "handoffs") {
      route({ text: findings, calls: [routingCall("handoffs", to)] });
      this.#add({ move: "handoff", to });
      return;
    }
    while (this.#stack.length > 1 && this.#active !== to) {
      const input = { summary: findings ?? DEFAULT_TOOL_RESULT_TEXT };
      route({ calls: [{ name: FINISH_TOOL.name, input, result: DEFAULT_TOOL_RESULT_TEXT }] });
      const { call } = this.#stack.at(-1) ?? {};
      if (call) call.result = JSON.stringify(input);
      this.#add({ move: "return", to });
    }
    if (to === this.#active) return;
    const call = routingCall("tasks", to);
    route({ calls: [call] });
    this.#actions.push({ move: "delegate", to });
    this.#stack.push({ agent: to, call });
  }

  /** The router speaks every reply. It asks different specialists in a row all at once. */
  #workAsSubAgent(
    { by = this.#router, steps, brief, report, reply, exit }: TurnSegment<Step>,
    keepsEntry: boolean,
  ): void {
    while (by === this.#router && !keepsEntry && this.#stack.length > 1) this.#add({ move: "report", to: by });
    if (by === this.#active) {
      this.#asks = [];
      this.#addSteps(steps);
      if (exit && this.#stack.length > 1) this.#add(...exit);
      return;
    }
    const asker = this.#active;
    const ask = { ...routingCall("subagents", by), input: { brief }, result: report };
    const parallel = this.#asks.length > 0 && this.#asks.every(({ name }) => name !== ask.name);
    if (parallel) this.#asks.push(ask);
    else {
      this.#asks = [ask];
      this.#add({ agent: asker, routing: { calls: this.#asks } });
    }
    this.#add({ move: "spawn", to: by, history: [{ role: "user", text: brief }], parallel });
    this.#addSteps(steps);
    this.#add({ agent: by, routing: { text: report, calls: [] } }, { move: "report", to: asker });
    if (reply !== undefined) this.#asks = [];
  }

  #addSteps(steps: readonly Step[]): void {
    for (const step of steps) this.#actions.push({ agent: this.#active, step });
  }

  #add(...actions: RoutedAction<Step>[]): void {
    for (const action of actions) {
      if ("move" in action) {
        const leaves = action.move === "return" || action.move === "report";
        if (leaves && this.#stack.length === 1) continue;
        if (leaves || action.move === "handoff") this.#stack.pop();
        if (!leaves) this.#stack.push({ agent: action.to });
      }
      this.#actions.push(action);
    }
  }
}

const routingCall = (pattern: MultiAgentPattern, name: string): RoutingCall => ({
  name: ROUTING_TOOL_BUILDERS[pattern]({ name }).name,
  input: {},
  result: DEFAULT_TOOL_RESULT_TEXT,
});
