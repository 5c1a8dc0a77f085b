import type * as Sdk from "@openai/agents";
import { parseProviderHistory } from "../../../formats/openai.ts";
import { errorKindOf } from "../../../host/tool-error.ts";
import type { HistoryItem } from "../../../trace/history-item.ts";
import { AppCall } from "../app-call.ts";
import type { AppSession } from "../app-session.ts";
import { KeyedHistory } from "../call-keys.ts";
import type { HookedConversation } from "../current-conversation.ts";
import type { EnclosingToolOrGuardrail, RequestOrigin } from "./origin.ts";
import { originStorage, type StoredOrigin } from "./origin-storage.ts";

type SdkRunResult = Sdk.RunResult<unknown, never> | Sdk.StreamedRunResult<unknown, never>;

const NOT_RUN_MESSAGE = "The SDK did not run this call.";

/** By a tool call, the result of the last run in it, if that waits for an approval. */
export const pausedResultsByCall = new WeakMap<AppCall, SdkRunResult>();

/** The run whose own code is running: not that of one of its tools. */
export function currentSdkRun(): SdkRun | undefined {
  const stored = originStorage.getStore();
  return stored instanceof SdkRun && !stored.hasEnded ? stored : undefined;
}

export const readSdkRunOrigin = (): RequestOrigin | undefined => currentSdkRun()?.describe();

/** Items that belong to hosted tools, and reasoning, are left out. */
function historyItemsOf(input: unknown): HistoryItem[] {
  const items: Sdk.AgentInputItem[] = Array.isArray(input) ? input : [{ role: "user", content: String(input) }];
  return parseProviderHistory(items.filter((item) => "role" in item || item.type?.startsWith("function_call"))).items;
}

/** One call of `Runner.run`. A nested one is a sub-agent from its start. Any other is placed by its first request. */
export class SdkRun implements StoredOrigin {
  readonly sdk: typeof Sdk;
  readonly conversation: HookedConversation;
  readonly runner: Sdk.Runner;
  readonly within: EnclosingToolOrGuardrail | null;
  hasEnded = false;
  /** The name of its active agent. */
  agent: string;
  /** Unset for a run that resumes a `RunState`. */
  readonly #input: unknown;
  readonly #handoffNames = new Set<string>();

  constructor(sdk: typeof Sdk, conversation: HookedConversation, runner: Sdk.Runner, agent: Sdk.Agent, input: unknown) {
    this.sdk = sdk;
    this.conversation = conversation;
    this.runner = runner;
    const isResumed = input instanceof sdk.RunState;
    this.agent = ((isResumed && input.currentAgent) || agent).name;
    this.#input = isResumed ? undefined : input;
    const parent = currentSdkRun();
    this.within = parent ? parent.#enclosingWork() : (originStorage.getStore()?.within ?? null);
    const call = this.#enclosingCall;
    if (call) pausedResultsByCall.delete(call);
    if (isResumed || !(parent || call)) return;
    const { inference } = conversation.endpoint;
    const outer = parent ? parent.#placedSession() : call && inference.sessionOf(call);
    const start = {
      parent: outer ?? inference.main,
      calls: call ? [call] : [],
      enclosingKey: this.within?.key,
    };
    const cause = call ? `tool ${call.facts.call.name}` : (this.within?.cause as string);
    inference.spawn(this.agent, start, cause).run = this;
  }

  get session(): AppSession | undefined {
    return this.conversation.endpoint.inference.sessionOfRun(this);
  }

  describe(): RequestOrigin {
    if (this.hasEnded) return { within: this.within };
    if (!this.#isInGuardrail) return { agent: this.agent, within: this.within, run: this };
    // The guardrail asks a model through a client of its own.
    return { within: { ...this.#enclosingWork(), owner: this.agent } };
  }

  /** The model's call that the SDK is about to run. A resumed run takes its session from it. */
  claim(name: string, callId?: string): AppCall | undefined {
    const { inference } = this.conversation.endpoint;
    const waiting = (this.session?.calls ?? inference.calls).filter((call) => !call.isWatched);
    const call =
      waiting.findLast(({ facts }) => facts.callId === callId) ??
      waiting.find(({ facts, isRunning }) => isRunning && facts.call.name === name);
    const session = call && inference.sessionOf(call);
    if (session?.stack.isOpen) session.run ??= this;
    if (!call && this.#abortIfModelWasUnseen()) throw new Error(`${name} was not run.`);
    return call;
  }

  /** A copy of `handoff` that records its call and the transition. */
  watchHandoff(handoff: Sdk.Handoff): Sdk.Handoff {
    const onInvokeHandoff: Sdk.Handoff["onInvokeHandoff"] = async (context, input) => {
      const { tools } = this.conversation.context;
      // The SDK follows the first call to a handoff, and does not give its id.
      const call = this.claim(handoff.toolName);
      call?.noteStarted();
      try {
        const receiver = await handoff.onInvokeHandoff(context, input);
        call?.finish({});
        this.#finishUnstartedCalls("dropped", (each) => this.#handoffNames.has(each.facts.call.name));
        this.agent = receiver.name;
        this.session?.stack.handoff(receiver.name, `tool ${handoff.toolName}`);
        return receiver;
      } catch (error) {
        const kind = error instanceof this.sdk.ModelBehaviorError ? ({ errorKind: "invalid-input" } as const) : {};
        call?.finish({ ...tools.outcomeOfError(call.facts.call.id, error), ...kind });
        throw error;
      }
    };
    this.#handoffNames.add(handoff.toolName);
    return Object.assign(Object.create(Object.getPrototypeOf(handoff)), handoff, { onInvokeHandoff });
  }

  end(result: SdkRunResult): void {
    if (result.rawResponses.length > 0) this.#abortIfModelWasUnseen();
    const call = this.#enclosingCall;
    if (result.interruptions.length > 0) {
      if (call) pausedResultsByCall.set(call, result);
      this.#release();
    } else if ("cancelled" in result && result.cancelled) this.fail("The app cancelled the run.");
    else {
      // A call that the SDK refused has its result here, if no request has followed.
      if (this.session?.runningCalls.length) this.session.takeResults(new KeyedHistory(historyItemsOf(result.history)));
      this.#finishUnstartedCalls("dropped");
      const session = this.#release();
      if (session?.start) session.stack.return("answer", { result: result.finalOutput });
    }
  }

  readonly fail = (error: unknown): void => {
    const cause = error instanceof this.sdk.ToolCallError ? error.error : undefined;
    const calls = this.session?.runningCalls ?? [];
    // Unless a tool threw it, the bug is in a tool's guardrail or its `needsApproval`.
    if (errorKindOf(cause) === "bug" && ![...this.conversation.context.host.scope.toolBugs.values()].includes(cause)) {
      for (const call of calls) if (!call.isWatched) call.noteThrown(cause);
    }
    this.#finishUnstartedCalls("cancelled");
    const session = this.#release();
    if (session?.start) session.stack.return(this.conversation.context.life.reason ?? "error", { error });
  };

  get #enclosingCall(): AppCall | undefined {
    return this.within?.key instanceof AppCall ? this.within.key : undefined;
  }

  get #isInGuardrail(): boolean {
    return this.sdk.getCurrentSpan()?.spanData.type === "guardrail";
  }

  #enclosingWork(): EnclosingToolOrGuardrail {
    return this.#isInGuardrail ? { key: this.sdk.getCurrentSpan(), cause: "guardrail" } : { key: {}, cause: "run()" };
  }

  /** An input guardrail starts before the run's first request, so the run's input stands for that. */
  #placedSession(): AppSession {
    if (this.session) return this.session;
    const history = new KeyedHistory(historyItemsOf(this.#input ?? []));
    const origin = { within: this.within, run: this };
    return this.conversation.endpoint.inference.sessionFor({ agent: this.agent, instructions: "", history, origin });
  }

  #finishUnstartedCalls(errorKind: "dropped" | "cancelled", isMeant = (_call: AppCall) => true): void {
    for (const call of this.session?.runningCalls ?? []) {
      if (!call.isWatched && isMeant(call)) call.finishUnstarted({ error: NOT_RUN_MESSAGE, errorKind });
    }
  }

  /** Calls that no request shows would pass `neverCalls`, and their stand-ins. */
  #abortIfModelWasUnseen(): boolean {
    const { host, stack } = this.conversation.context;
    if (this.#input === undefined || !stack.isOpen || this.conversation.endpoint.inference.runsThatAsked.has(this))
      return false;
    const message = `The model of ${this.agent} answered, but sent no request in an API that Offbook knows. Give the agent a model that does, or under openaiAgents() give the scenario a model.`;
    void host.scope.abort("bench.adapter", message);
    return true;
  }

  #release(): AppSession | undefined {
    const { session } = this;
    if (session) session.run = undefined;
    this.hasEnded = true;
    return session;
  }
}
