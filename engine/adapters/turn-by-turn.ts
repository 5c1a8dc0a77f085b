/**
 * Makes an adapter from a function that takes a message and gives an answer. It queues the caller's turns, reports when
 * the agents have settled, and ends the run.
 */
import { type Adapter, ALL_CAPABILITIES, type Capabilities, type Connection } from "../host/adapter.ts";
import type { History } from "../host/history.ts";
import type { Host } from "../host/host.ts";
import type { Stack } from "../host/stack.ts";
import type { ToolLog } from "../host/tool-log.ts";
import { refuseUnknownKeys } from "../input/unknown-keys.ts";
import type { EndReason } from "../trace/events.ts";
import { Cancellation } from "../world/cancellation.ts";
import { ConditionWaiters } from "../world/conditions.ts";

/** What the agents work with, for the length of one conversation. */
export interface TurnContext {
  readonly host: Host;
  readonly stack: Stack;
  readonly tools: ToolLog;
  readonly history: History;
  /** Cancelled when the conversation is over. */
  readonly life: Cancellation;
  /** Speaks as the active agent, and gives the words that the caller heard. */
  say(text: string): Promise<string>;
}

export interface CallerWords {
  /** Every turn since the last answer began: more than one if the caller went on talking meanwhile. */
  readonly texts: readonly string[];
  /** Cancelled when the caller speaks again or leaves. Giving up the answer then is the agents' choice. */
  readonly floor: Cancellation;
}

/** What either of these throws ends the conversation and fails the run. */
export interface TurnTaker {
  /** Speaks first. The caller's words wait for it. */
  greet?(): Promise<unknown>;
  answer(words: CallerWords): Promise<unknown>;
  /** Once the conversation is over, waits for work that was left running. It shares the tools' grace period. */
  drain?(): Promise<unknown>;
  /** The last moment at which anything can be recorded. */
  close?(): void;
}

/** `agent` names the first active agent. `open` is called once for each conversation. */
export function turnByTurn(
  agent: string,
  open: (context: TurnContext) => TurnTaker,
  capabilities?: Partial<Capabilities>,
): Adapter {
  refuseUnknownKeys("The third argument of turnByTurn()", capabilities ?? {}, Object.keys(ALL_CAPABILITIES));
  return {
    kind: "adapter",
    capabilities,
    names: () => ({ agent: [agent], tool: [] }),
    connect: (host) => new TurnByTurnConnection(host, agent, open, capabilities?.observesToolCalls !== false),
  };
}

class TurnByTurnConnection implements Connection {
  readonly #context: TurnContext;
  readonly #open: (context: TurnContext) => TurnTaker;
  readonly #reportsCalls: boolean;
  readonly #conditions = new ConditionWaiters();
  readonly #inbox: { turn: number; text: string }[] = [];
  #floor: Cancellation | undefined;
  #taker: TurnTaker | undefined;
  #callerSpeaking = false;
  #ended: EndReason | undefined;

  constructor(host: Host, agent: string, open: (context: TurnContext) => TurnTaker, reportsCalls: boolean) {
    this.#reportsCalls = reportsCalls;
    const { tools, history } = host;
    const stack = host.start(agent);
    this.#context = { host, stack, tools, history, life: new Cancellation(), say: (text) => this.#say(text) };
    this.#open = open;
  }

  async run(): Promise<void> {
    const { host, stack, tools } = this.#context;
    const working = this.#work().catch((error: unknown) => {
      if (this.#ended) return;
      stack.report(error);
      host.end("failure");
    });
    await this.#conditions.until(() => this.#ended !== undefined);
    await tools.close(working.then(() => this.#taker?.drain?.()));
    this.#taker?.close?.();
    stack.end(this.#ended as EndReason);
  }

  interrupt(): void {
    this.#callerSpeaking = true;
    this.#floor?.cancel("the caller spoke");
  }

  hear(turn: { turn: number; text: string }): void {
    this.#callerSpeaking = false;
    this.#inbox.push(turn);
    this.#floor?.cancel("the caller spoke");
    this.#conditions.notify();
  }

  close(reason: EndReason): void {
    this.#ended = reason;
    this.#context.life.cancel(reason);
    this.#floor?.cancel(reason);
    this.#conditions.notify();
  }

  waits(): string[] {
    return [`${this.#context.stack.top} has not finished its answer`];
  }

  async #work(): Promise<void> {
    const { host, stack } = this.#context;
    const taker = this.#open(this.#context);
    this.#taker = taker;
    await taker.greet?.();
    while (!this.#ended) {
      if (!host.speaker.quiet) await this.#conditions.until(() => host.speaker.quiet);
      else if (this.#inbox.length === 0 || this.#callerSpeaking) {
        host.setBusy(false);
        await this.#conditions.until(
          () => this.#ended !== undefined || (this.#inbox.length > 0 && !this.#callerSpeaking),
        );
      } else {
        const turns = this.#inbox.splice(0);
        this.#floor = new Cancellation();
        for (const { turn } of turns) stack.deliver(turn);
        await taker.answer({ texts: turns.map(({ text }) => text), floor: this.#floor });
        this.#settleUnstartedCalls(this.#floor);
      }
    }
  }

  /** Calls that the adapter left unrecorded would be invisible to `neverCalls`. An interruption may withdraw them. */
  #settleUnstartedCalls(floor: Cancellation): void {
    const { tools } = this.#context;
    if (floor.reason !== undefined || !this.#reportsCalls) tools.forgetUnstarted();
    else tools.drop(tools.unstarted, "The adapter neither ran the call nor recorded it.");
  }

  #say(text: string): Promise<string> {
    const { host, stack } = this.#context;
    if (this.#ended || text.trim() === "") return Promise.resolve("");
    return new Promise((resolve) =>
      host.speaker.say(stack.top, text, (heard) => {
        resolve(heard);
        this.#conditions.notify();
      }),
    );
  }
}
