import { errorMessageOf } from "../input/errors.ts";
import { isAgentNamed, withoutSharedIdSuffixes } from "../trace/shared-id.ts";
import type { Trace } from "../trace/trace.ts";
import type { Clock } from "../world/clock.ts";
import { CallerDeliveryLog } from "./caller-words.ts";
import { History } from "./history.ts";
import { type InstructionReplacements, replaceInstructions } from "./instructions.ts";
import { ANY_AGENT, ModelRequest, type Prompt } from "./model.ts";
import { type Answer, ModelLog } from "./model-log.ts";
import type { Model, Scope } from "./scope.ts";
import { Speaker } from "./speaker.ts";
import { Stack } from "./stack.ts";
import { TextStream } from "./text-stream.ts";
import { ToolLog } from "./tool-log.ts";
import type { ResolvedVoice } from "./voice.ts";

export interface HostOptions {
  scope: Scope;
  model: Model | undefined;
  state: unknown;
  voice: ResolvedVoice | undefined;
  /** Replaces the instructions of the agents that it names. */
  instructions?: InstructionReplacements;
  models?: AgentModels;
  /** Told when the adapter makes another value the state. */
  onStateReplaced?(state: unknown): void;
}

/** By agent: the model that answers it, or the name of the model that its requests to its own provider ask for. */
export type AgentModels = Readonly<Record<string, Model | string>>;

export interface Question extends Prompt {
  /** Added after the instructions for this request, and kept when a variant replaces them. */
  readonly directive?: string;
  /** Set when the instructions are not the agent's, as when its code has a text classified. A variant leaves them. */
  readonly auxiliary?: boolean;
  /** The agent's own model. */
  readonly model?: Model;
}

/** All that an adapter gets. Only its parts write to the trace what the agents do, so every adapter is recorded alike. */
export class Host {
  readonly scope: Scope;
  readonly clock: Clock;
  readonly trace: Trace;
  state: unknown;
  readonly voice: ResolvedVoice | undefined;
  /** The scenario's replacements, by agent. `ask` applies them. */
  readonly instructions: InstructionReplacements;
  readonly speaker: Speaker;
  readonly callerWords: CallerDeliveryLog;
  readonly tools: ToolLog;
  readonly models: ModelLog;
  readonly history: History;
  /** Says whether the agents have anything left to do or say. The caller waits for `false`. */
  readonly setBusy: (busy: boolean) => void;
  /** Says that the agents, though busy, wait for the caller's words. It holds until the next event. */
  readonly awaitCaller: () => void;
  /** Says that the agents leave the latest turn unanswered on purpose, so that the caller may speak again. */
  readonly ignoreTurn: () => void;
  /** Ends the conversation from the agents' side. `Connection.close` follows. */
  readonly end: (reason: "agent" | "failure") => void;
  readonly #onStateReplaced: HostOptions["onStateReplaced"];
  readonly #model: Model | undefined;
  readonly #agentModels: ReadonlyMap<string, Model | string> | undefined;

  constructor(
    { scope, state, voice, model, models, instructions = {}, onStateReplaced }: HostOptions,
    line: Pick<Host, "setBusy" | "awaitCaller" | "ignoreTurn" | "end">,
  ) {
    this.scope = scope;
    this.clock = scope.clock;
    this.trace = scope.trace;
    this.state = state;
    this.voice = voice;
    this.instructions = instructions;
    this.speaker = new Speaker(scope, voice);
    this.callerWords = new CallerDeliveryLog(this.trace);
    this.tools = new ToolLog(this);
    this.models = new ModelLog(this.trace, this.tools);
    this.history = new History(this.trace);
    this.setBusy = line.setBusy;
    this.awaitCaller = line.awaitCaller;
    this.ignoreTurn = line.ignoreTurn;
    this.end = line.end;
    this.#onStateReplaced = onStateReplaced;
    this.#model = model;
    this.#agentModels = models && new Map(Object.entries(models));
  }

  /** Whether the scenario's model is a fixed script or a recording, which ignores what it is asked. */
  get hasFixedModel(): boolean {
    return this.#model?.scripted !== undefined;
  }

  /** For a framework that holds the state itself. Expectations and checks read `state` from now on. */
  replaceState(state: unknown): void {
    this.state = state;
    this.#onStateReplaced?.(state);
  }

  /** Records the start of the conversation. The stack records every later transition and delivery. */
  start(agent: string): Stack {
    return Stack.start(this.trace, this.callerWords, agent);
  }

  /** Asks a model, and records both the request and the answer. */
  ask(question: Question): Promise<Answer> {
    // Work that outlives the conversation must not reach a provider, a tape or a script.
    if (this.trace.closed) return new Promise(() => {});
    const { agent, directive } = question;
    const model = this.#modelFor(question);
    // A request on the wire has had its instructions replaced already.
    const isFinal = question.auxiliary || question.wire;
    const base = isFinal ? question.instructions : this.instructionsFor(agent, question.instructions);
    if (base === undefined) return new Promise(() => {});
    const stream = question.onText && new TextStream(question);
    const request = new ModelRequest(question, {
      instructions: directive ? `${base}\n\n${directive}` : base,
      settings: model.settings ? { ...question.settings, ...model.settings } : question.settings,
      onText: stream?.push,
    });
    const askedAtMs = this.clock.nowMs;
    const progress =
      stream && (() => ({ text: stream.text, isHeard: this.speaker.hasBegunToSay(stream.text, askedAtMs) }));
    const answer = this.models.record(request, () => this.scope.callModel(model, request, "agent"), progress);
    return stream ? answer.then(stream.finish) : answer;
  }

  /** The instructions that `agent` has in this run. If a variant's function fails, it ends the run and gives none. */
  instructionsFor(agent: string, own: string): string | undefined {
    try {
      return replaceInstructions(this.instructions, agent, own);
    } catch (error) {
      void this.scope.abort("script.function-threw", errorMessageOf(error));
      return undefined;
    }
  }

  /** The model that the requests of `agent` are to ask its provider for, if the scenario names one. */
  modelNameFor(agent: string): string | undefined {
    const named = this.#namedModelOf(agent);
    return typeof named === "string" ? named : undefined;
  }

  /** The model that answers `agent`, unless that has its own. */
  scenarioModelFor(agent: string): Model | undefined {
    const named = this.#namedModelOf(agent);
    return typeof named === "object" ? named : this.#model;
  }

  #namedModelOf(agent: string): Model | string | undefined {
    return this.#agentModels?.get(agent) ?? this.#agentModels?.get(withoutSharedIdSuffixes(agent));
  }

  #modelFor({ agent, model: own }: Question): Model {
    const named = this.#namedModelOf(agent);
    if (typeof named === "object") return named;
    // A script that names the agent, or is for any agent, was written for it, so it outranks the agent's own model.
    const isOwn = own && !this.#model?.scripted?.some((name) => isAgentNamed(agent, name) || name === ANY_AGENT);
    const model = isOwn ? own : this.#model;
    if (!model) throw new Error(`${agent} has no model. Give one to the agent or to the session.`);
    return model;
  }
}
