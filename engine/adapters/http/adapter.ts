import { randomUUID } from "node:crypto";
import { z } from "zod";
import { type Adapter, ALL_CAPABILITIES } from "../../host/adapter.ts";
import { ModelRequest, type ModelResponse } from "../../host/model.ts";
import { errorKindFromText } from "../../host/tool-error.ts";
import { errorMessageOf, InputError } from "../../input/errors.ts";
import { parseInput } from "../../input/parse-input.ts";
import { redact } from "../../input/redact.ts";
import { MAIN_SESSION_ID } from "../../trace/events.ts";
import { Thread } from "../../trace/thread.ts";
import { sleep } from "../../world/clock.ts";
import { owningWorld, runOutsideWorld } from "../../world/world.ts";
import { type CallerWords, type TurnContext, turnByTurn } from "../turn-by-turn.ts";
import { postTurnRequest } from "./post.ts";
import { PROTOCOL_VERSION, parseReply, type ReplyEvent, type TurnReply, type TurnRequest } from "./protocol.ts";

export const httpAgentSchema = z.strictObject({
  url: z
    .url({ protocol: /^https?$/, abort: true })
    .refine((url) => !new URL(url).username && !new URL(url).password, "Credentials belong in headers"),
  /** The first agent on the stack. */
  name: z.string().min(1).default("agent"),
  headers: z.record(z.string(), z.string().regex(/^[\t\x20-\x7e]*$/, "Expected one line of ASCII")).default({}),
  /** Whether the agent speaks first. */
  greets: z.boolean().default(false),
  /** In real time. It stays under the limit that a run sets on any real work. */
  timeoutMs: z.int().positive().default(25_000),
  /** Counts each reply as taking this long, instead of what was measured, so that runs can be compared by digest. */
  latencyMs: z.number().nonnegative().optional(),
});

export type HttpAgentOptions = z.input<typeof httpAgentSchema>;
type HttpAgentSettings = z.output<typeof httpAgentSchema>;

const HTTP_AGENT_CAPABILITIES = {
  ...ALL_CAPABILITIES,
  replacesModel: false,
  replacesTools: false,
  observesPrompts: false,
};

/** An agent in any language, behind a URL. */
export function httpAgent(given: string | HttpAgentOptions, ...ignored: never[]): Adapter {
  if (ignored.length > 0) throw new InputError("httpAgent() takes one argument: httpAgent({ url, ...options }).");
  const settings = parseInput(httpAgentSchema, typeof given === "string" ? { url: given } : given, "An HTTP agent");
  return turnByTurn(settings.name, (context) => new HttpAgent(context, settings), HTTP_AGENT_CAPABILITIES);
}

/** Each exchange is recorded as one model call, which is all that can be seen of it from here. */
class HttpAgent {
  readonly #context: TurnContext;
  readonly #settings: HttpAgentSettings;
  readonly #conversation = runOutsideWorld(randomUUID);
  #thread = Thread.empty();

  constructor(context: TurnContext, settings: HttpAgentSettings) {
    this.#context = context;
    this.#settings = settings;
  }

  async greet(): Promise<void> {
    if (this.#settings.greets) await this.#exchange(null);
  }

  answer({ texts }: CallerWords): Promise<void> {
    this.#thread = this.#thread.concat(texts.map((text) => ({ role: "user", text })));
    return this.#exchange(texts.join("\n"));
  }

  async #exchange(text: string | null): Promise<void> {
    const { host, stack, life } = this.#context;
    let reply: TurnReply = {};
    const respond = async (): Promise<ModelResponse> => {
      const { status, body, tookMs } = await this.#send(text);
      // The reply is recorded even if the caller hangs up first, since the tools that it reports have run.
      if (status < 500) reply = await this.#read(status, body);
      await sleep(host.clock, this.#settings.latencyMs ?? tookMs);
      // A 5xx from the agent's server fails the run. Any other bad status means that the request did not reach the
      // agent.
      if (status >= 500) throw new Error(`HTTP ${status}: ${this.#excerpt(body)}`);
      const usage = reply.usage ? { ...reply.usage, source: "reported" as const } : undefined;
      return { usage, measured: this.#settings.latencyMs === undefined || undefined };
    };
    const prompt = {
      agent: stack.top,
      session: MAIN_SESSION_ID,
      instructions: "",
      toolSpecs: [],
      thread: this.#thread,
    };
    const { error } = await host.models.record(new ModelRequest({ ...prompt, cancellation: life }), respond);
    if (error !== undefined) throw new Error(error);
    for (const event of [...(reply.events ?? []), { say: reply.say ?? "" }]) await this.#applyEvent(event);
    Object.assign(host.state as object, reply.state);
    if (reply.end) host.end("agent");
  }

  #send(text: string | null): ReturnType<typeof postTurnRequest> {
    const { host, stack } = this.#context;
    const request: TurnRequest = {
      version: PROTOCOL_VERSION,
      conversation: this.#conversation,
      agent: stack.top,
      text,
      messages: this.#thread.slice().map(({ role, text }) => ({ role: role as "user" | "assistant", content: text })),
      state: host.state,
      instructions: host.instructions,
    };
    const stopped = owningWorld()?.network?.beforeSideEffect(`the agent at ${new URL(this.#settings.url).origin}`);
    // The run has ended, with the reason.
    if (stopped) return new Promise(() => {});
    const sending = host.clock.io(() => runOutsideWorld(() => postTurnRequest(this.#settings, request)));
    return sending.catch((error: unknown) => this.#abort(errorMessageOf(error)));
  }

  async #read(status: number, body: string): Promise<TurnReply> {
    if (status >= 300) return this.#abort(`It answered with HTTP ${status}.`);
    try {
      return parseReply(body);
    } catch (error) {
      const isJson = !(error instanceof SyntaxError);
      return this.#abort(isJson ? errorMessageOf(error) : `Its reply is not JSON: ${this.#excerpt(body) || "(empty)"}`);
    }
  }

  #excerpt(body: string): string {
    const { url, headers } = this.#settings;
    const { search, searchParams } = new URL(url);
    return redact(body, [search, ...searchParams.values(), ...Object.values(headers)]).slice(0, 200);
  }

  async #applyEvent(event: ReplyEvent): Promise<void> {
    const { host, stack, tools, say } = this.#context;
    const cause = "reported";
    if ("say" in event) {
      const text = await say(event.say);
      if (text !== "") this.#thread = this.#thread.append({ role: "assistant", text });
    } else if ("call" in event) {
      const id = host.trace.nextId();
      tools.begin({ id, name: event.call, input: event.input ?? {} }, stack);
      const { output, error } = event;
      tools.finish(id, error == null ? { output } : { error, errorKind: errorKindFromText(error) });
    } else if ("handoff" in event) stack.handoff(event.handoff, cause);
    else if ("delegate" in event) stack.delegate(event.delegate, cause);
    else {
      const outcome = event.error == null ? { result: event.result } : { error: event.error };
      if ("spawn" in event) stack.spawn(event.spawn, cause).return(cause, outcome);
      else if (stack.path !== stack.top) stack.return(cause, outcome);
      else await this.#abort(`It sent a return, but ${stack.top} is no task.`);
    }
  }

  /** Ends the run as an error. The query is left out of the message, since it may hold a key. */
  #abort(problem: string): Promise<never> {
    const { origin, pathname } = new URL(this.#settings.url);
    return this.#context.host.scope.abort(
      "bench.adapter",
      `The agent at ${origin}${pathname} cannot be tested. ${problem}`,
    );
  }
}
