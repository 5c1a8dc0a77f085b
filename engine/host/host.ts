import type { EndReason } from "../trace/events.ts";
import type { Trace } from "../trace/trace.ts";
import type { Clock } from "../world/clock.ts";
import { type Model, ModelRequest, type Prompt } from "./model.ts";
import { type Answer, ModelLog } from "./model-log.ts";
import type { Scope } from "./scope.ts";
import { Speaker } from "./speaker.ts";
import { type CaughtCall, runThrough, type StandIns } from "./stand-in.ts";
import type { Voice } from "./voice.ts";

export interface HostOptions {
  scope: Scope;
  model: Model | undefined;
  state: unknown;
  voice: Voice | undefined;
  /** Replaces the instructions of the agents that it names. */
  instructions?: Readonly<Record<string, string>>;
  standIns?: StandIns;
}

/** What the line does for the host. */
interface Exchange {
  setBusy(busy: boolean): void;
  end(reason: EndReason): void;
}

export interface Question extends Prompt {
  /** Added after the instructions for this request, and kept when a variant replaces them. */
  readonly directive?: string;
  /** Set when the instructions are not the agent's, as when its code has a text classified. A variant leaves them. */
  readonly auxiliary?: boolean;
  /** The agent's own model. */
  readonly model?: Model;
}

/** Everything that an adapter gets: the agents' end of the line. */
export class Host {
  readonly scope: Scope;
  readonly clock: Clock;
  readonly trace: Trace;
  readonly state: unknown;
  readonly voice: Voice | undefined;
  readonly speaker: Speaker;
  /** Says whether the agents have anything left to do or say. The caller waits for `false`. */
  readonly setBusy: (busy: boolean) => void;
  /** Ends the conversation from the agents' side. `Connection.close` follows. */
  readonly end: (reason: "agent" | "failure") => void;
  readonly #options: HostOptions;
  readonly #modelLog: ModelLog;

  constructor(options: HostOptions, exchange: Exchange) {
    this.scope = options.scope;
    this.clock = options.scope.clock;
    this.trace = options.scope.trace;
    this.state = options.state;
    this.voice = options.voice;
    this.speaker = new Speaker(this.clock, this.trace, this.voice);
    this.setBusy = exchange.setBusy;
    this.end = exchange.end;
    this.#options = options;
    this.#modelLog = new ModelLog(this.trace);
  }

  /** What the scenario replaces. `ask` and `runTool` apply it; an adapter that uses neither must see to it. */
  get overrides(): Pick<HostOptions, "instructions" | "standIns"> {
    return this.#options;
  }

  /** Asks a model, and records both the request and the answer. */
  ask(question: Question): Promise<Answer> {
    const { agent, directive } = question;
    const shared = this.#options.model;
    const replaced = question.auxiliary ? undefined : this.#options.instructions;
    // A script that names the agent, or is for any agent, was written for it, so it outranks the agent's own model.
    const own = question.model && !shared?.scripted?.some((name) => name === agent || name === "*");
    const model = own ? question.model : shared;
    if (!model) throw new Error(`${agent} has no model. Give one to the agent or to the session.`);
    const base = replaced && Object.hasOwn(replaced, agent) ? (replaced[agent] as string) : question.instructions;
    const request = new ModelRequest(question, directive ? `${base}\n\n${directive}` : base);
    return this.#modelLog.ask(this.scope.responder(model), request);
  }

  /** Runs a tool, or whatever stands in for it in this scenario. */
  runTool(input: unknown, call: Omit<CaughtCall, "scope">): unknown {
    const { standIns } = this.#options;
    return standIns ? runThrough(standIns, input, { ...call, scope: this.scope }) : call.proceed();
  }
}
