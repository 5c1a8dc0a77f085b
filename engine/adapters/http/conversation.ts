import { randomUUID } from "node:crypto";
import { bugKindIfProgrammingError } from "../../host/tool-error.ts";
import { errorMessageOf } from "../../input/errors.ts";
import { redact } from "../../input/redact.ts";
import type { ToolOutcome } from "../../trace/events.ts";
import { Thread } from "../../trace/thread.ts";
import { runOutsideWorld } from "../../world/world.ts";
import type { CallerWords, TurnContext, TurnTaker } from "../turn-by-turn.ts";
import type { TurnResponse } from "./post.ts";
import {
  type CallEvent,
  PROTOCOL_VERSION,
  parseReply,
  type TransitionEvent,
  type TurnReply,
  type TurnRequest,
} from "./protocol.ts";

export const outcomeOfCallEvent = ({ output, error }: CallEvent): ToolOutcome =>
  error == null ? { output } : { error, errorKind: bugKindIfProgrammingError(error) };

/** One conversation in the protocol of `protocol.ts`. A subclass reaches the server, and records what it does. */
export abstract class HttpConversation implements TurnTaker {
  protected readonly context: TurnContext;
  /** All that has been said and heard. */
  protected thread = Thread.empty();
  readonly #greets: boolean;
  readonly #secrets: readonly string[];
  readonly #id = runOutsideWorld(randomUUID);

  constructor(context: TurnContext, settings: { url: string; headers: Record<string, string>; greets: boolean }) {
    const { search, searchParams } = new URL(settings.url, "http://localhost");
    this.context = context;
    this.#greets = settings.greets;
    this.#secrets = [search, ...searchParams.values(), ...Object.values(settings.headers)];
  }

  async greet(): Promise<void> {
    if (this.#greets) await this.#takeTurn(null);
  }

  answer({ texts }: CallerWords): Promise<void> {
    this.thread = this.thread.concat(texts.map((text) => ({ role: "user", text })));
    return this.#takeTurn(texts.join("\n"));
  }

  /** What it throws fails the run. */
  protected abstract exchange(request: TurnRequest): Promise<TurnReply>;

  protected abstract recordTransition(event: TransitionEvent): Promise<void> | void;

  /** Ends the run as an error. */
  protected abstract abort(problem: string): Promise<never>;

  /** Gives the id of the call in the trace. */
  protected recordCall(event: CallEvent): number {
    const { host, stack, tools } = this.context;
    const id = host.trace.nextId();
    tools.begin({ id, name: event.call, input: event.input ?? {} }, stack);
    tools.finish(id, outcomeOfCallEvent(event));
    return id;
  }

  /** For a status under 500. One from 300 up means that the request did not reach the agent. */
  protected async readReply({ status, body }: TurnResponse): Promise<TurnReply> {
    if (status >= 300) return this.abort(`It answered with HTTP ${status}.`);
    try {
      return parseReply(body);
    } catch (error) {
      const isJson = !(error instanceof SyntaxError);
      return this.abort(isJson ? errorMessageOf(error) : `Its reply is not JSON: ${this.#excerpt(body) || "(empty)"}`);
    }
  }

  /** For a status of 500 or more, which fails the run. */
  protected serverErrorOf({ status, body }: TurnResponse): Error {
    return new Error(`HTTP ${status}: ${this.#excerpt(body)}`);
  }

  protected redact(text: string): string {
    return redact(text, this.#secrets);
  }

  #excerpt(body: string): string {
    return this.redact(body).slice(0, 200);
  }

  async #takeTurn(text: string | null): Promise<void> {
    const { host, stack, say } = this.context;
    const reply = await this.exchange({
      version: PROTOCOL_VERSION,
      conversation: this.#id,
      agent: stack.top,
      text,
      messages: this.thread.slice().map(({ role, text }) => ({ role: role as "user" | "assistant", content: text })),
      state: host.state,
      instructions: host.instructions,
    });
    for (const event of [...(reply.events ?? []), { say: reply.say ?? "" }]) {
      if ("say" in event) {
        const heard = await say(event.say);
        if (heard !== "") this.thread = this.thread.append({ role: "assistant", text: heard });
      } else await ("call" in event ? this.recordCall(event) : this.recordTransition(event));
    }
    Object.assign(host.state as object, reply.state);
    if (reply.end) host.end("agent");
  }
}
