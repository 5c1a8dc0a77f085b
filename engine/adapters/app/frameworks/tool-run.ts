import { isDeepStrictEqual } from "node:util";
import { toolOutcomeFromOutput } from "../../../host/tool-log.ts";
import { jsonValueToText } from "../../../trace/json.ts";
import type { Clock } from "../../../world/clock.ts";
import { createPrivateField } from "../../../world/private-field.ts";
import { currentWorld } from "../../../world/world.ts";
import type { AppCall } from "../app-call.ts";
import { conversationStorage } from "../current-conversation.ts";
import type { StackInference } from "../stack-inference.ts";
import type { StoredOrigin } from "./origin-storage.ts";

/** The hooks serve the whole process, and find their conversation by the world that they are called in. */
export const inferenceByWorld = createPrivateField<Clock, StackInference>();

export interface StartedTool {
  name?: string;
  /** A framework makes one up where the provider gave none. */
  callId?: string;
  input?: unknown;
}

function currentAppCalls(): AppCall[] {
  const world = currentWorld();
  // A session has no world.
  const inference = world ? inferenceByWorld.get(world) : conversationStorage.getStore()?.endpoint.inference;
  return inference?.calls ?? [];
}

/**
 * The framework has answered a call with `reason` in place of running it, as when approval was refused. Without `callId`
 * it is the first call that has not run.
 */
export function noteToolCallNotRun(callId: string | undefined, reason: string): void {
  const call = currentAppCalls().find(
    ({ facts, wasStarted }) => !wasStarted && facts.callId === (callId ?? facts.callId),
  );
  call?.noteFailed(reason);
}

/** The model's call that `tool` answers. Models reuse ids, and an app may pass on the arguments alone. */
export function appCallOf({ name, callId, input }: StartedTool): AppCall | undefined {
  const named = currentAppCalls().filter(({ facts }) => facts.call.name === name);
  const hasId = ({ facts }: AppCall): boolean => facts.callId === callId;
  const unstarted = named.filter((call) => call.isRunning && !call.isWatched);
  const sameInput = unstarted.filter(({ facts }) => input === undefined || isDeepStrictEqual(facts.call.input, input));
  return sameInput.find(hasId) ?? unstarted.find(hasId) ?? named.findLast(hasId) ?? sameInput[0];
}

/** One run of a tool, as a framework's hook sees it. */
export class ToolRun {
  /** What the tool is to run under. */
  readonly origin: StoredOrigin;
  readonly #call: AppCall;

  /** Gives nothing outside `app()`, and for a tool that no model called. */
  static start(tool: StartedTool): ToolRun | undefined {
    const call = appCallOf(tool);
    return call && new ToolRun(call);
  }

  private constructor(call: AppCall) {
    this.#call = call;
    this.origin = { within: { key: call, tool: { name: call.facts.call.name } } };
    call.noteStarted();
  }

  returned(output: unknown): void {
    this.#call.noteReturned(jsonValueToText(toolOutcomeFromOutput(output).output));
  }

  threw(error: unknown): void {
    this.#call.noteThrown(error);
  }

  failedWith(text: string): void {
    this.#call.noteFailed(text);
  }

  /** The framework may run the tool again, as after a pause or for a retry. Until then the wire gives its result. */
  postpone(error?: unknown): void {
    this.#call.notePostponed(error);
  }
}
