/** Splits a recorded turn into its agents' work and the routing between them. */
import { FINISH_TOOL } from "../../engine/agents/pattern-prompts.ts";
import { jsonValueToText } from "../../engine/trace/json.ts";
import type { MultiAgentPattern } from "../../engine/trace/pattern-estimate.ts";
import type { Call } from "../../engine/trace/thread.ts";
import type { BetweenModelCalls, CallStep, ControlTransferStep, RecordedTurn } from "./recorded-steps.ts";
import { DEFAULT_TOOL_RESULT_TEXT, type RoutedAction, type RoutingMove, type TurnSegment } from "./routing.ts";

export type RecordedStep = CallStep | BetweenModelCalls;
type RecordedSegment = TurnSegment<RecordedStep>;

export const PATTERN_OF_MOVE: Record<ControlTransferStep["move"], MultiAgentPattern> = {
  handoff: "handoffs",
  delegate: "tasks",
  return: "tasks",
  spawn: "subagents",
  report: "subagents",
};

const ROUTING_NAME_PATTERN = /transfer|hand_?off|delegate/i;

/** A tool that takes arguments is taken to do work with them too, unless they are a brief or its name says otherwise. */
export function isRoutingCall({ name, input }: Call, { move }: ControlTransferStep): boolean {
  const hasArguments = Object.keys(input ?? {}).length > 0;
  return move === "spawn" || !hasArguments || name === FINISH_TOOL.name || ROUTING_NAME_PATTERN.test(name);
}

/**
 * The steps that only move control, with any that come between such a call and its move. Those that no work follows in
 * their turn count as work, since some model must read the caller's words under every pattern.
 */
function routingStepsOf({ steps }: RecordedTurn): Set<CallStep> {
  const moves = steps.filter((step) => step.type === "move");
  const routingCalls = new Set(
    moves.flatMap((move) => (move.cause && isRoutingCall(move.cause.call, move) ? move.cause.call : [])),
  );
  const routing = new Set<CallStep>();
  const last = steps.findLast((step) => step.type === "call");
  let sinceMove: CallStep[] = [];
  for (const step of steps) {
    if (step.type === "call") {
      sinceMove.push(step);
      continue;
    }
    const start = step.cause ? sinceMove.indexOf(step.cause.step) : -1;
    const following = start < 0 ? [] : sinceMove.slice(start);
    const onlyRoutes = following.every(({ answer }) => answer.calls?.every((call) => routingCalls.has(call)) ?? true);
    if (onlyRoutes && following.at(-1) !== last) for (const each of following) routing.add(each);
    sinceMove = [];
  }
  return routing;
}

/** The wait of a turn whose first word does not depend on the routing: it comes before the first call, or with one that routes. */
export function routingIndependentWaitMsOf(turn: RecordedTurn): number | undefined {
  const first = turn.steps.find((step) => step.type === "call");
  if (first?.firstWordAfterMs === undefined || !routingStepsOf(turn).has(first)) return turn.fixedWaitMs;
  return turn.fixedWaitMs ?? first.call.response.atMs + first.firstWordAfterMs - turn.atMs;
}

/** The agents that the app gave a history of their own when control came to them. */
export function agentsWithOwnHistoryOf(work: readonly RecordedSegment[][]): string[] {
  const actions = work.flat().flatMap(({ entry }) => entry?.actions ?? []);
  return actions.flatMap((action) => ("move" in action && action.move !== "spawn" && action.history ? action.to : []));
}

export function recordedSegmentsOf(router: string, turns: readonly RecordedTurn[]): RecordedSegment[][] {
  const splitter = new TurnSegmentSplitter(router);
  return turns.map((turn) => splitter.split(turn));
}

class TurnSegmentSplitter {
  readonly #router: string;
  /** The routing since the last work. Moves that end a turn wait here for the next. */
  #pending: (CallStep | ControlTransferStep)[] = [];
  /** For each open sub-agent: whether a routing step asked for it. */
  readonly #askedByModel: boolean[] = [];
  #hasReportedToCode = false;
  #isLedBySubAgents = false;
  #lastWords = "";

  constructor(router: string) {
    this.#router = router;
  }

  split(turn: RecordedTurn): RecordedSegment[] {
    const routing = routingStepsOf(turn);
    const work: RecordedSegment[] = [];
    const lastCallIndex = turn.steps.findLastIndex(({ type }) => type === "call");
    for (const [index, step] of turn.steps.entries()) {
      if (step.type === "move") this.#seeMove(step, routing, work, index < lastCallIndex);
      else if (routing.has(step)) this.#pending.push(step);
      else {
        const current = work.at(-1);
        const continues = current?.by === step.call.agent && !current.exit && this.#pending.length === 0;
        if (continues) current.steps.push(step.before, step);
        else work.push(this.#begin(step.call.agent, step));
      }
    }
    return this.#withRepliesAndBriefs(work, turn);
  }

  #seeMove(
    move: ControlTransferStep,
    routing: ReadonlySet<CallStep>,
    work: RecordedSegment[],
    doesCallFollow: boolean,
  ): void {
    const current = work.at(-1);
    if (move.move === "report") {
      const wasAsked = this.#askedByModel.pop();
      const isEmpty = this.#pending.length > 0 || !current || current.exit !== undefined;
      const child = isEmpty ? this.#begin(move.from) : current;
      if (isEmpty) work.push(child);
      // An answer that no model repeats, as when a tool reads it out, must be written under every pattern.
      const answer = wasAsked && doesCallFollow ? popFinalTextOnlyStep(child) : undefined;
      child.exit = [...(answer ? [{ agent: move.from, step: answer }] : []), move];
      child.findings = answer?.answer.text;
      this.#hasReportedToCode = !wasAsked;
      this.#isLedBySubAgents = true;
      return;
    }
    const cause = move.cause && routing.has(move.cause.step) ? move.cause : undefined;
    if (move.move === "spawn") this.#askedByModel.push(cause !== undefined);
    const findings = cause && move.move !== "spawn" ? reportTextOfRoutingCall(cause) : undefined;
    if (findings !== undefined && move.from !== this.#router) {
      // A specialist that was reached in this turn and has something to report has worked, though with no tool.
      const arrival = this.#pending.findLastIndex((step) => step.type === "move");
      const wasJustReached = this.#pending.slice(0, arrival + 1).some(({ type }) => type === "call");
      if (wasJustReached) {
        const leaving = this.#pending.splice(arrival + 1);
        work.push(this.#begin(move.from));
        this.#pending = leaving;
      }
      const reporter = work.at(-1);
      if (reporter?.by === move.from) reporter.findings = findings;
    }
    this.#pending.push(move);
  }

  /** Starts a piece of work, which takes the pending routing as its entry. */
  #begin(by: string, first?: CallStep): RecordedSegment {
    const pending = this.#pending.splice(0);
    const moves = pending.filter((step) => step.type === "move");
    const before: BetweenModelCalls[] = [];
    const steps: RecordedStep[] = [];
    const actions: RoutedAction<RecordedStep>[] = [];
    let hasRouted = false;
    for (const step of first ? [...pending, first] : pending) {
      if (step.type === "move") {
        actions.push({ ...step });
        continue;
      }
      const { agent } = step.call;
      const { messages, pauseMs, startsAfresh } = step.before;
      const previous = actions.at(-1);
      const move = previous && "move" in previous ? previous : undefined;
      if (move?.move === "spawn") {
        // A brief that a model wrote is routing. One from the app's code is an input under every pattern.
        move.history = this.#askedByModel.at(-1) ? messages : [];
        steps.push({ ...step.before, messages: this.#askedByModel.at(-1) ? [] : messages });
      } else {
        const hasOwnHistory = move && isShownOwnHistory(step, move);
        if (hasOwnHistory) move.history = step.call.thread.slice();
        else if (move?.move === "return") move.nextMessageCount = step.call.thread.length;
        const betweenCalls = { ...step.before, startsAfresh: startsAfresh && !move };
        if (hasRouted) actions.push({ agent, step: { type: "between-calls", messages: [], pauseMs } });
        const isAfterMove = hasRouted && !hasOwnHistory && step === first;
        (isAfterMove ? steps : before).push(hasRouted ? { ...betweenCalls, pauseMs: 0 } : betweenCalls);
      }
      if (step === first) steps.push(step);
      else actions.push({ agent, step });
      hasRouted ||= step !== first;
    }
    const [firstMove] = moves;
    const isAsked = hasRouted || (moves.at(-1)?.move === "spawn" && this.#askedByModel.at(-1));
    const isAutomatic = firstMove ? !isAsked : this.#hasReportedToCode;
    this.#hasReportedToCode = false;
    const pattern = firstMove && PATTERN_OF_MOVE[firstMove.move];
    const isOfOnePattern = pattern && moves.every(({ move }) => PATTERN_OF_MOVE[move] === pattern);
    const entry = isOfOnePattern ? { pattern, from: firstMove.from, actions } : undefined;
    return { by, before, steps, entry, isAutomatic, brief: "", report: "" };
  }

  #withRepliesAndBriefs(work: RecordedSegment[], turn: RecordedTurn): RecordedSegment[] {
    for (const part of work) if (!part.exit) part.reply = popFinalTextOnlyStep(part);
    const last = work.at(-1);
    const reply = last?.reply?.type === "call" ? last.reply.answer.text : undefined;
    const heard = turn.steps.find((step) => step.type === "call")?.before.messages ?? [];
    for (const part of work) {
      const inputs = part.steps.flatMap((step) => (step.type === "call" ? (step.answer.calls ?? []) : []));
      const lines = [this.#lastWords, ...heard.map(({ text }) => text), ...inputs.map(({ input }) => input)];
      part.brief = lines.map(jsonValueToText).filter(Boolean).join("\n");
      const own = part.reply?.type === "call" ? part.reply.answer.text : undefined;
      part.report = part.findings ?? own ?? reply ?? DEFAULT_TOOL_RESULT_TEXT;
      part.returnsToRouter = part !== last && last?.by === this.#router && !part.isAutomatic;
    }
    this.#lastWords = reply ?? "";
    const specialists = work.filter(({ by }) => by !== this.#router);
    const isOnlyRouterReply = last?.by === this.#router && last.reply && !last.entry && last.steps.length === 0;
    if (!isOnlyRouterReply || !this.#isLedBySubAgents) return work;
    // The router speaks only because a sub-agent cannot, so under another pattern whoever has the conversation does.
    const [only] = specialists;
    if (specialists.length > 1 || (only && (only !== work.at(-2) || only.isAutomatic))) return work;
    last.by = undefined;
    return work;
  }
}

/** Whether the first call after `move` is shown another history than the pattern would show. */
function isShownOwnHistory(
  { before, isRewritten, call }: CallStep,
  { move, cause }: RoutingMove & Pick<ControlTransferStep, "cause">,
): boolean {
  // A LiveKit task is shown the call that started it, as still in progress.
  const { last } = call.thread;
  const showsOpenRound = move === "delegate" && last?.role === "tool" && last.call === cause?.call.id;
  return Boolean(before.startsAfresh) || showsOpenRound || (move === "handoff" && isRewritten);
}

/** Takes the last step off `work` if it calls no tool. */
function popFinalTextOnlyStep({ steps }: RecordedSegment): CallStep | undefined {
  const last = steps.at(-1);
  return last?.type === "call" && !last.answer.calls ? (steps.pop() as CallStep) : undefined;
}

function reportTextOfRoutingCall({ step, call }: NonNullable<ControlTransferStep["cause"]>): string | undefined {
  const words = Object.values(call.input ?? {}).filter(
    (value) => typeof value === "string" && value !== DEFAULT_TOOL_RESULT_TEXT,
  );
  return step.answer.text ?? (words.join(" ") || undefined);
}
