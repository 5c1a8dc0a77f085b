import {
  type Agent,
  type AgentInputItem,
  type ModelRequest,
  type ModelResponse,
  type RunToolApprovalItem,
  ToolCallError,
} from "@openai/agents";
import type { Stack } from "../../host/stack.ts";
import { errorKindOf } from "../../host/tool-error.ts";
import type { Call } from "../../trace/thread.ts";
import { Cancellation, Cancelled } from "../../world/cancellation.ts";
import type { TurnContext } from "../turn-by-turn.ts";
import {
  extraInstructionsOf,
  historyFromSdkInput,
  modelSettingsOf,
  toolSpecsOf,
  toSdkAssistantMessage,
  toSdkUsage,
} from "./translate.ts";

export type ToolApprovalCallback = (item: RunToolApprovalItem) => boolean | Promise<boolean>;

/** Stops a run where it would ask its model. */
export class RunStoppedError extends Cancelled {
  /** The SDK's history when it was stopped. */
  readonly history: AgentInputItem[];

  constructor(reason: string, { input }: ModelRequest) {
    super(reason);
    this.history = typeof input === "string" ? [{ role: "user", content: input }] : input;
  }
}

/** One run of the SDK: a turn of the main conversation, or a sub-agent from start to finish. */
export class SdkRun {
  readonly context: TurnContext;
  readonly stack: Stack;
  readonly approve: ToolApprovalCallback | undefined;
  /** The real agent that is active in it. */
  agent: Agent | undefined;
  /** Words that were cut off, and how much of them the caller heard. */
  readonly cuts: { text: string; heard: string }[] = [];
  /** Settles when what has been said so far has been played, or cut off. */
  speech: Promise<unknown> | undefined;
  /** How often its model has been asked. */
  steps = 0;
  readonly #wanted: Cancellation;
  readonly #isMain: boolean;
  /** The calls of the latest response that no tool or handoff has started. */
  readonly #unclaimed = new Map<string, { call: Call; agent: string }>();

  /** Once `wanted` is cancelled, the model gives no more answers. */
  constructor(context: TurnContext, stack: Stack, wanted: Cancellation, approve: ToolApprovalCallback | undefined) {
    this.approve = approve;
    this.context = context;
    this.stack = stack;
    this.#wanted = wanted;
    this.#isMain = stack === context.stack;
  }

  /** Answers in place of the model of `asker`. */
  async respond(asker: Agent, request: ModelRequest): Promise<ModelResponse> {
    const agent = asker.name;
    const { host, history } = this.context;
    const { session } = this.stack;
    this.recordUnclaimedCalls(request.input);
    await this.speech;
    if (this.#wanted.reason !== undefined) throw new RunStoppedError(this.#wanted.reason, request);
    request.signal?.throwIfAborted();

    this.steps++;
    const cancellation = new Cancellation();
    const cancel = (): void => cancellation.cancel("the run was stopped");
    this.#wanted.onCancel(cancel);
    request.signal?.addEventListener("abort", cancel);
    const { system, items } = historyFromSdkInput(request.input);
    const answer = await host.ask({
      agent,
      session,
      instructions: request.systemInstructions ?? "",
      directive: extraInstructionsOf(system, request),
      toolSpecs: toolSpecsOf(request),
      settings: modelSettingsOf(asker, request),
      thread: history.threadOf(items, session),
      cancellation,
    });
    request.signal?.removeEventListener("abort", cancel);
    request.signal?.throwIfAborted();
    if (answer.cancelled) throw new RunStoppedError(`${this.#wanted.reason}`, request);
    if (answer.error !== undefined) throw new Error(`The model of ${agent} failed: ${answer.error}`);

    const { text = "" } = answer;
    const calls = history.admit(answer);
    for (const call of calls) this.#unclaimed.set(call.callId, { call: history.callOf(call), agent });
    // A final answer is spoken after the output guardrails. Text beside a tool call is not checked by them.
    if (this.#isMain && calls.length > 0) this.say(text);
    const words = text !== "" || calls.length === 0 ? [toSdkAssistantMessage(text)] : [];
    const output = [...words, ...calls.map((call) => ({ ...call, type: "function_call" as const }))];
    return { output, usage: toSdkUsage(answer.usage) };
  }

  say(text: string): void {
    if (text.trim() === "") return;
    this.speech = this.context.say(text).then((heard) => heard !== text && this.cuts.push({ text, heard }));
  }

  /** Removes the call with that id from the pending ones, for the tool or handoff to record. */
  claim(callId: string): Call {
    this.#unclaimed.delete(callId);
    return this.context.history.callOf({ callId });
  }

  /** The SDK does not tell a handoff its call's id. It follows the first call to one, and drops the rest. */
  claimHandoff(toolName: string): Call {
    const callId = [...this.#unclaimed].find(([, { call }]) => call.name === toolName)?.[0];
    return this.claim(callId ?? toolName);
  }

  /**
   * Records the calls that the SDK answered by itself or dropped, such as one that a tool's guardrail refused. A run
   * that threw or paused has no `history`. A bug that it threw as `thrown` is in a tool's guardrail or `needsApproval`.
   */
  recordUnclaimedCalls(history?: ModelRequest["input"], thrown?: unknown): void {
    const { tools } = this.context;
    const bug = thrown instanceof ToolCallError && errorKindOf(thrown.error) === "bug" ? thrown.error : undefined;
    for (const [callId, { call, agent }] of this.#unclaimed) {
      const result = historyFromSdkInput(history ?? []).items.findLast(
        (item) => item.type === "result" && item.callId === callId,
      );
      tools.begin(call, { session: this.stack.session, top: agent });
      const error = result?.type === "result" ? result.text : "The SDK did not run this call.";
      const ifUnanswered = history ? "dropped" : "cancelled";
      const errorKind = typeof call.input === "string" ? "invalid-input" : result ? undefined : ifUnanswered;
      tools.finish(call.id, bug ? tools.outcomeOfError(call.id, bug) : { error, errorKind });
    }
    this.#unclaimed.clear();
  }
}
