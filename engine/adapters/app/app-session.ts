import type { ApiRequest, ApiToolCall } from "../../formats/api.ts";
import { History } from "../../host/history.ts";
import type { Host } from "../../host/host.ts";
import type { Answer } from "../../host/model-log.ts";
import type { ReturnOutcome, Stack } from "../../host/stack.ts";
import { jsonValueToText, parseToolArgumentsOrText } from "../../trace/json.ts";
import { AppCall } from "./app-call.ts";
import { argumentProblemOf } from "./argument-check.ts";
import type { KeyedHistory } from "./call-keys.ts";
import type { RequestOrigin } from "./frameworks/origin.ts";

/** One request of an app's, with all that is known of where it belongs. */
export interface AppRequest {
  readonly agent: string;
  /** The app's own, before any variant. */
  readonly instructions: string;
  readonly history: KeyedHistory;
  readonly origin: RequestOrigin;
}

/** What a sub-agent was started in. */
export interface SubAgentStart {
  readonly parent: AppSession;
  /** The call that it runs in. Of several parallel calls, the wire may not show which. */
  readonly calls: readonly AppCall[];
  /** The `key` of the framework's `EnclosingToolOrGuardrail`. */
  readonly enclosingKey?: unknown;
}

/** One history of an app's: the conversation with the caller, or a sub-agent's. */
export class AppSession {
  readonly stack: Stack;
  readonly history: History;
  /** Unset for the conversation with the caller. */
  readonly start: SubAgentStart | undefined;
  /** The calls whose results no request has held yet. */
  calls: AppCall[] = [];
  lastRequest: AppRequest | undefined;
  /** Unset while `lastRequest` is in flight. */
  lastAnswer: Answer | undefined;
  /** The `run` of a `RequestOrigin` that has this session to itself. Its hook unsets it, and makes a sub-agent return. */
  run: object | undefined;
  readonly #host: Host;

  constructor(host: Host, stack: Stack, start?: SubAgentStart) {
    this.#host = host;
    this.stack = stack;
    this.start = start;
    this.history = new History(host.trace);
  }

  get isAsking(): boolean {
    return this.lastRequest !== undefined && !this.lastAnswer;
  }

  get isBusy(): boolean {
    return this.isAsking || this.run !== undefined;
  }

  /** Whether its last request failed or was withdrawn, so that the app may make it again. */
  get mayRetry(): boolean {
    return this.lastAnswer?.error !== undefined || this.lastAnswer?.cancelled === true;
  }

  get runningCalls(): AppCall[] {
    return this.calls.filter((call) => call.isRunning);
  }

  get awaitedCalls(): AppCall[] {
    return this.calls.filter((call) => call.isAwaited);
  }

  /** The calls whose results are in `history`. */
  callsAnsweredIn({ resultsByKey }: KeyedHistory): AppCall[] {
    return this.calls.filter(({ facts }) => facts.keys.some((key) => resultsByKey.has(key)));
  }

  takeResults(history: KeyedHistory): void {
    this.calls = this.calls.filter((call) => {
      const result = call.facts.keys.map((key) => history.resultsByKey.get(key)).find(Boolean);
      if (result) call.finishWithResult(result);
      return !result;
    });
  }

  /** Takes the answer to `lastRequest`, begins its calls, and gives them under the ids that the app is to see. */
  admit(answer: Answer, { tools, toolChoice, output }: ApiRequest): ApiToolCall[] {
    const { history, origin } = this.lastRequest as AppRequest;
    this.lastAnswer = answer;
    const items = this.history.admit(answer);
    const given = (answer.calls ?? []).map((call, index): ApiToolCall => {
      const callId = answer.wire?.callIds?.[index] ?? items[index]?.callId ?? "";
      const written = { callId, name: call.name, arguments: jsonValueToText(call.input) };
      const keys = history.keysOfNextCall(written);
      for (const key of keys) this.history.alias(key, call);
      const tool = toolChoice === "none" ? undefined : tools.find(({ name }) => name === call.name);
      const argumentProblem = answer.scripted && tool && argumentProblemOf(tool.parameters, call.input);
      const isForced = typeof toolChoice === "object";
      const isStartWatched = origin.run !== undefined;
      const facts = { call, callId, keys, isForced, wasOffered: tool !== undefined, isStartWatched, argumentProblem };
      this.calls.push(new AppCall(facts, this.#host.tools));
      this.#host.tools.begin(call, this.stack);
      return written;
    });
    if (this.start && !origin.run && given.length === 0 && !this.mayRetry) {
      const { text = "" } = answer;
      this.stack.return("answer", { result: output ? parseToolArgumentsOrText(text) : text });
    }
    return given;
  }

  /** The app has gone on without it. */
  abandon(): void {
    for (const call of this.calls) call.abandon();
    if (this.start) this.stack.return(this.mayRetry || this.run ? "error" : "answer", this.#unfinishedOutcome());
  }

  #unfinishedOutcome(): ReturnOutcome {
    if (this.run) return { error: "The conversation ended before it did." };
    const { error, cancelled, calls = [] } = this.lastAnswer ?? {};
    if (error !== undefined || cancelled) return { error: error ?? "The app withdrew its request." };
    return { result: this.calls.at(-1)?.facts.isForced ? calls[0]?.input : null };
  }
}
