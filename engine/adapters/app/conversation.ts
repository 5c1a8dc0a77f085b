import { StreamedSpeech } from "../../host/streamed-speech.ts";
import { CANCELLATION_GRACE_MS } from "../../host/tool-log.ts";
import { InputError } from "../../input/errors.ts";
import { providePlaceholderKeys } from "../../input/placeholder-keys.ts";
import { type Cancellation, withLazySignal } from "../../world/cancellation.ts";
import { sleep } from "../../world/clock.ts";
import type { CallerWords, TurnContext, TurnTaker } from "../turn-by-turn.ts";
import type { AgentPatterns } from "./agent-names.ts";
import { conversationStorage } from "./current-conversation.ts";
import { hookFrameworks } from "./frameworks/hooks.ts";
import { currentRequestOrigin } from "./frameworks/readers.ts";
import { tiktokenResponse } from "./frameworks/tiktoken.ts";
import { inferenceByWorld } from "./frameworks/tool-run.ts";
import { InferringEndpoint } from "./inferring-endpoint.ts";
import { appCodeHooks, interceptAppRequests } from "./interception.ts";

export interface AppContext<State> {
  state: State;
  /** Aborts when the conversation is over. */
  signal: AbortSignal;
  /** Speaks outside an answer, as for a greeting. It resolves to the words that were heard. */
  say(text: string): Promise<string>;
  /** Ends the conversation from the app's side. */
  end(): void;
}

type AppReply = string | AsyncIterable<string> | null | undefined;

/** `signal` aborts when the caller speaks again or leaves. */
export type AppAnswer = (text: string, turn: { signal: AbortSignal }) => AppReply | PromiseLike<AppReply>;
type OpenedApp = AppAnswer | { answer: AppAnswer };
export type OpenApp<State> = (context: AppContext<State>) => OpenedApp | PromiseLike<OpenedApp>;

const isAppCode = (): boolean => conversationStorage.getStore() !== undefined;

/** The app may have loaded a package, or a test replaced `process.env`, since the last call. */
function installAppHooks(): void {
  hookFrameworks();
  providePlaceholderKeys(isAppCode);
  appCodeHooks.beforeAppCode?.();
}

const describeType = (value: unknown): string =>
  typeof value === "object" && value !== null ? `an object (${value.constructor?.name})` : String(typeof value);

/** One conversation with an app. */
export class AppConversation implements TurnTaker {
  readonly context: TurnContext;
  readonly endpoint: InferringEndpoint;
  readonly #open: OpenApp<never>;
  readonly #speech: StreamedSpeech;
  #answer: AppAnswer | undefined;
  #graceEndMs = 0;

  constructor(context: TurnContext, open: OpenApp<never>, agents: AgentPatterns) {
    const { host, stack } = context;
    const { clock } = host;
    this.context = context;
    this.#open = open;
    this.#speech = new StreamedSpeech(context);
    this.endpoint = new InferringEndpoint(host, stack, agents);
    context.life.onCancel(() => {
      this.#graceEndMs = clock.nowMs + CANCELLATION_GRACE_MS;
    });
    inferenceByWorld.set(clock, this.endpoint.inference);
    // The words before a tool call are a message of their own. The app has passed them on by the end of this instant.
    this.endpoint.onMainAnswer = ({ calls }) =>
      calls && clock.whenIdle(() => host.models.running || this.#speech.flush());
    this.endpoint.onMainRequest = () => this.#speech.flush();
    interceptAppRequests(
      host,
      async (request) => (await this.endpoint.respond(request, currentRequestOrigin())) || tiktokenResponse(request),
    );
  }

  async greet(): Promise<void> {
    const { host, life, say } = this.context;
    const given = withLazySignal({ state: host.state as never, say, end: () => host.end("agent") }, life);
    installAppHooks();
    const opened = await conversationStorage.run(this, () => this.#open(given));
    this.#answer = typeof opened === "function" ? opened : opened?.answer?.bind?.(opened);
    if (typeof this.#answer !== "function") {
      await host.scope.abort(
        "bench.adapter",
        `The function given to app() must give answer(text), but gave ${describeType(opened)}.`,
      );
    }
  }

  async answer({ texts, floor }: CallerWords): Promise<void> {
    const { life, say } = this.context;
    const { inference } = this.endpoint;
    installAppHooks();
    inference.callerWords = texts.at(-1) ?? "";
    const words = await conversationStorage
      .run(this, () => this.#ask(texts.join("\n"), floor))
      .catch((error: unknown) => {
        const wasAborted =
          floor.reason !== undefined && /Abort/.test(`${Object(error).name} ${error?.constructor.name}`);
        if (!wasAborted) throw error;
      });
    if (life.reason === undefined) inference.endTurn();
    await Promise.all([new Promise<void>((resolve) => this.#speech.finish(resolve)), words && say(words)]);
  }

  /** Work that waits for a timer, such as a retry or a queued job, may yet ask a model. */
  async drain(): Promise<void> {
    const { clock } = this.context.host;
    for (;;) {
      await this.endpoint.idle();
      const nextMs = clock.nextTimerAtMs ?? Number.POSITIVE_INFINITY;
      if (nextMs >= this.#graceEndMs) return;
      await sleep(clock, nextMs - clock.nowMs);
    }
  }

  close(): void {
    this.endpoint.close();
  }

  /** Gives the app's words, unless it streamed them. */
  async #ask(text: string, floor: Cancellation): Promise<string | undefined> {
    const reply = await this.#answer?.(text, withLazySignal({}, floor));
    if (typeof reply === "string" || reply == null) return reply ?? undefined;
    if (!(Symbol.asyncIterator in Object(reply))) {
      throw new InputError(
        `answer(text) must give a string or an async iterable of strings, but gave ${describeType(reply)}.`,
      );
    }
    let isCutOff = false;
    floor.onCancel(() => {
      isCutOff = this.context.host.voice !== undefined && this.#speech.hasBegun;
      if (isCutOff) this.#speech.discard();
    });
    // The stream is read to its end even when the caller no longer hears it, since stopping it is for the app to do.
    for await (const piece of reply) {
      if (typeof piece !== "string")
        throw new InputError(`answer(text) must stream strings, but gave ${describeType(piece)}.`);
      if (!isCutOff) this.#speech.push(piece);
    }
    return undefined;
  }
}
