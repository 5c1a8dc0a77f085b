/** Rebuilds the requests of a routed conversation: the history that each is shown, and when it is made. */
import { type Message, Thread, withoutToolCalls } from "../../engine/trace/thread.ts";
import type { Calibration, TimedRequest } from "./calibration.ts";
import type { PatternPrompts } from "./prompts.ts";
import type { CallStep, RecordedTurn, UnusedCall } from "./recorded-steps.ts";
import { type RecordedStep, routingIndependentWaitMsOf } from "./recorded-work.ts";
import type { RoutedAction, RoutingMove, RoutingStep } from "./routing.ts";

interface Session {
  id: number;
  thread: Thread;
  nowMs: number;
  /** When its latest model call or sub-agent began. */
  startedAtMs: number;
}

interface Frame {
  session: Session;
  /** For a task: the length of its history at first, and the history that it put aside if it has its own. */
  task?: { interrupted?: Thread; start: number };
  /** A round whose tools are still running, as when one of them has started a task. */
  heldRound: Message[];
}

export interface RebuiltConversation {
  requests: TimedRequest[];
  /** For each turn: from its start to the first word, or to its end if no step says one. */
  waitsMs: number[];
}

export function rebuildRequests(
  turns: readonly RecordedTurn[],
  actions: readonly RoutedAction<RecordedStep>[][],
  prompts: PatternPrompts,
  calibration: Calibration,
): RebuiltConversation {
  const builder = new RequestBuilder(prompts, calibration);
  const waitsMs = turns.map((turn, index) => {
    const waitMs = builder.playTurn(turn, actions[index] ?? []);
    return routingIndependentWaitMsOf(turn) ?? waitMs;
  });
  return { requests: builder.requests, waitsMs };
}

const startsTask = (action: RoutedAction<RecordedStep> | undefined): boolean =>
  action !== undefined && "move" in action && action.move === "delegate";

class RequestBuilder {
  readonly requests: TimedRequest[] = [];
  readonly #prompts: PatternPrompts;
  readonly #calibration: Calibration;
  readonly #main: Session = { id: 0, thread: Thread.empty(), nowMs: 0, startedAtMs: 0 };
  readonly #frames: Frame[] = [{ session: this.#main, heldRound: [] }];
  #sessions = 0;
  #firstWordAtMs: number | undefined;
  /** Who made the latest call that the run has too. */
  #speaker: string | undefined;
  /** Replaces the history in the next request only. */
  #nextThread: Thread | undefined;

  constructor(prompts: PatternPrompts, calibration: Calibration) {
    this.#prompts = prompts;
    this.#calibration = calibration;
  }

  get #frame(): Frame {
    return this.#frames.at(-1) as Frame;
  }

  playTurn({ atMs, unusedCalls }: RecordedTurn, actions: readonly RoutedAction<RecordedStep>[]): number {
    const startMs = Math.max(atMs, this.#main.nowMs);
    Object.assign(this.#main, { nowMs: startMs, startedAtMs: startMs });
    this.#firstWordAtMs = undefined;
    for (const unused of unusedCalls) if (unused.isEarly) this.#askInVain(unused);
    actions.forEach((action, index) => {
      const { session } = this.#frame;
      if ("move" in action) this.#move(action);
      else if ("routing" in action) this.#route(action.agent, action.routing, startsTask(actions[index + 1]));
      else if (action.step.type === "call") this.#repeat(action.agent, action.step);
      else {
        const { messages, pauseMs, startsAfresh } = action.step;
        session.thread = (startsAfresh ? Thread.empty() : session.thread).concat(messages);
        session.nowMs += pauseMs;
      }
    });
    for (const unused of unusedCalls) if (!unused.isEarly) this.#askInVain(unused);
    return (this.#firstWordAtMs ?? this.#main.nowMs) - startMs;
  }

  #repeat(agent: string, step: CallStep): void {
    const { call, answer, results, firstWordAfterMs, delegates, speaksMidRound, isMidRound } = step;
    const { session } = this.#frame;
    if (!isMidRound) this.#enterHeldRound();
    this.#ask(agent, answer, call);
    this.#speaker = agent;
    this.#enterAnswer(answer, results, Boolean(speaksMidRound || (delegates && this.#prompts.pattern === "tasks")));
    // A specialist's words are not heard once it has become a sub-agent.
    const canBeHeard = session === this.#main || call.session !== this.#main.id;
    if (firstWordAfterMs !== undefined && canBeHeard) this.#firstWordAtMs ??= session.nowMs + firstWordAfterMs;
  }

  /** It changes neither the history nor the time. */
  #askInVain({ call, callerWords }: UnusedCall): void {
    const { session } = this.#frame;
    const before = { ...session };
    const { pattern, router } = this.#prompts;
    const speaker = call.agent === router ? (this.#speaker ?? router) : call.agent;
    session.thread = session.thread.concat([...this.#frame.heldRound, ...callerWords]);
    this.#ask(pattern === "subagents" ? router : speaker, call.response, call);
    Object.assign(session, before);
  }

  #route(agent: string, { text, calls }: RoutingStep, delegates: boolean): void {
    const { session } = this.#frame;
    const answer = { text, calls: calls.length > 0 ? calls.map((call) => ({ ...call, id: 0 })) : undefined };
    this.#enterHeldRound();
    this.#ask(agent, answer);
    const results = calls.map(({ name, result }): Message => ({ role: "tool", call: 0, name, text: result }));
    this.#enterAnswer(answer, results, delegates);
    if (text && session === this.#main) this.#firstWordAtMs ??= session.nowMs;
  }

  #ask(agent: string, answer: CallStep["answer"], recorded?: CallStep["call"]): void {
    const { session } = this.#frame;
    const { model, ...prompt } = this.#prompts.promptOf(agent, recorded);
    const { outputTokens, durationMs } = this.#calibration.outputOf(model, answer, recorded);
    session.startedAtMs = session.nowMs;
    session.nowMs += durationMs;
    this.requests.push({
      model,
      prompt: { ...prompt, agent, session: session.id, thread: this.#nextThread ?? session.thread },
      outputTokens,
      startMs: session.startedAtMs,
      endMs: session.nowMs,
    });
    this.#nextThread = undefined;
  }

  #enterHeldRound(): void {
    const { session, heldRound } = this.#frame;
    session.thread = session.thread.concat(heldRound.splice(0));
  }

  #enterAnswer(
    { text: whole, keptText: text = whole, calls }: CallStep["answer"],
    results: readonly Message[],
    isHeld: boolean,
  ): void {
    const frame = this.#frame;
    const { session } = frame;
    if (text) session.thread = session.thread.append({ role: "assistant", text });
    const round: Message[] = calls ? [{ role: "assistant", text: "", calls }, ...results] : [];
    if (isHeld) frame.heldRound.push(...round);
    else session.thread = session.thread.concat(round);
  }

  #move({ move, history, nextMessageCount, parallel }: RoutingMove): void {
    const { session, task } = this.#frame;
    const own = history && Thread.empty().concat(history);
    switch (move) {
      case "handoff":
        break;
      case "delegate":
        this.#frames.push({
          session,
          task: { interrupted: own && session.thread, start: (own ?? session.thread).length },
          heldRound: [],
        });
        break;
      case "return": {
        this.#frames.pop();
        const withoutTask = task?.interrupted?.concat(this.#frame.heldRound);
        if (withoutTask && withoutTask.length === nextMessageCount) this.#nextThread = withoutTask;
        if (task) session.thread = withoutToolCalls(session.thread, task.start);
        if (task?.interrupted) session.thread = task.interrupted.concat(session.thread.slice(task.start));
        break;
      }
      case "spawn": {
        if (!parallel) session.startedAtMs = session.nowMs;
        const { startedAtMs } = session;
        const child = { id: ++this.#sessions, thread: Thread.empty(), nowMs: startedAtMs, startedAtMs };
        this.#frames.push({ session: child, heldRound: [] });
        break;
      }
      case "report":
        this.#frames.pop();
        this.#frame.session.nowMs = Math.max(this.#frame.session.nowMs, session.nowMs);
    }
    if (own) this.#frame.session.thread = own;
  }
}
