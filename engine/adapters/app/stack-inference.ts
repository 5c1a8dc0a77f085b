/**
 * Decides which session each of an app's requests belongs to, and records the transitions that follow. A guess is
 * checked against later requests. One that they contradict, or do not confirm, makes the stack uncertain.
 */
import type { Host } from "../../host/host.ts";
import type { Stack } from "../../host/stack.ts";
import { NAMING_REMEDY, type RequestAgentNamer } from "./agent-names.ts";
import type { AppCall } from "./app-call.ts";
import { type AppRequest, AppSession, type SubAgentStart } from "./app-session.ts";
import type { EnclosingToolOrGuardrail } from "./frameworks/origin.ts";
import {
  continuesConversation,
  hasSameFirstMessage,
  isBriefedBy,
  isNamedLikeHandoff,
  isRepeatOf,
} from "./request-evidence.ts";

const APP_CODE_CAUSE = "the app's code";

export class StackInference {
  readonly main: AppSession;
  /** The caller's latest words. */
  callerWords = "";
  requestsInTurn = 0;
  /** Each `run` of a request's origin. */
  readonly runsThatAsked = new WeakSet<object>();
  readonly #host: Host;
  /** The conversation, and the sub-agents that have not returned or whose calls lack results. Parents come first. */
  #sessions: AppSession[];
  readonly #names: RequestAgentNamer;
  /** By each call that was taken for a handoff though no request held its result, the agent that made it. */
  readonly #guessedHandoffs = new Map<AppCall, string>();
  /** The sub-agents that only the timing of their request has put inside a call, until its result is seen. */
  readonly #guessedSubAgents = new Map<AppSession, string>();
  #unnamedInstructions: string | undefined;
  #hasUnnamedSuccessor = false;
  #requests = 0;
  #isUncertain = false;

  constructor(host: Host, stack: Stack, names: RequestAgentNamer) {
    this.#host = host;
    this.main = new AppSession(host, stack);
    this.#sessions = [this.main];
    this.#names = names;
  }

  /** The calls whose results no request has held yet, oldest session first. */
  get calls(): AppCall[] {
    return this.#sessions.flatMap(({ calls }) => calls);
  }

  sessionOf(call: AppCall): AppSession | undefined {
    return this.#sessions.find(({ calls }) => calls.includes(call));
  }

  /** Records the results that `request` holds and the transition that it implies, and gives its session. */
  place(request: AppRequest): AppSession {
    this.#noteName(request);
    if (request.origin.run) this.runsThatAsked.add(request.origin.run);
    const session = this.sessionFor(request);
    session.lastRequest = request;
    session.lastAnswer = undefined;
    return session;
  }

  /** Like `place`, for a run that needs its session before it asks a model. */
  sessionFor(request: AppRequest): AppSession {
    this.#sessions = this.#sessions.filter(({ stack, calls }) => stack.isOpen || calls.length > 0);
    const { within, run } = request.origin;
    const session =
      this.#continueAfterResults(request) ??
      this.#sessions.find(
        (each) => each.stack.isOpen && each.mayRetry && !each.run && isRepeatOf(request, each.lastRequest),
      ) ??
      (within ? this.#placeWithin(within, request) : this.#placeByEvidence(request));
    session.run ??= run;
    return session;
  }

  sessionOfRun(run: object | undefined): AppSession | undefined {
    return run && this.#sessions.find((session) => session.run === run && session.stack.isOpen);
  }

  /** Starts a sub-agent. */
  spawn(agent: string, start: SubAgentStart, cause: string): AppSession {
    const parent = start.parent.stack.isOpen ? start.parent : this.main;
    const child = new AppSession(this.#host, parent.stack.spawn(agent, cause), start);
    this.#sessions.push(child);
    return child;
  }

  /** The app has answered the caller, so what it is not asking a model about is over. */
  endTurn(): void {
    this.requestsInTurn = 0;
    // A streamed run may outlive its words, as while it saves its history, and the next turn does not wait for it.
    if (!this.main.isAsking && this.main.runningCalls.length === 0) this.main.run = undefined;
    this.#abandon(() => true);
    for (const [{ start }, agent] of this.#guessedSubAgents) {
      if (start?.calls.some((call) => call.isWatched)) continue;
      const tool = start?.calls[0]?.facts.call.name;
      this.#doubt(
        `${agent} asked its model after a call to ${tool}, whose result was never seen. It may be a sub-agent, or have taken over.`,
      );
    }
    this.#guessedSubAgents.clear();
  }

  close(): void {
    for (const session of this.#sessions.toReversed()) if (session.start) session.abandon();
    if (this.#requests === 0 && this.main.stack.top === this.#names.unnamedAgent)
      this.#doubt("The app asked no model, so none of its agents was seen.");
    if (this.#hasUnnamedSuccessor && this.#names.unseenNames.size > 0) {
      this.#doubt(`An agent that nothing names may be ${[...this.#names.unseenNames].join(" or ")}. ${NAMING_REMEDY}`);
    }
  }

  #noteName({ agent, instructions }: AppRequest): void {
    if (agent === this.#names.unnamedAgent) {
      this.#hasUnnamedSuccessor ||= this.#requests > 0 && this.#unnamedInstructions === undefined;
      this.#unnamedInstructions ??= instructions;
      if (instructions !== this.#unnamedInstructions) {
        this.#doubt(`Requests with different instructions have no name, and may be different agents. ${NAMING_REMEDY}`);
      }
    }
    this.#requests++;
  }

  /** A request goes on with the session that its run has, or else with the one whose calls' results it holds. */
  #continueAfterResults(request: AppRequest): AppSession | undefined {
    const { history, origin, agent } = request;
    const own = this.sessionOfRun(origin.run);
    const answered = own
      ? [own]
      : this.#sessions.filter((each) => !each.run && each.callsAnsweredIn(history).length > 0);
    // Parallel sub-agents' calls can have the same keys.
    const session = answered.find(({ lastRequest }) => hasSameFirstMessage(request, lastRequest)) ?? answered[0];
    if (!session) return undefined;
    const calls = session.callsAnsweredIn(history);
    const wasAwaited = calls.some((call) => call.isAwaited);
    const isInside = ({ start }: AppSession): boolean =>
      start !== undefined && (start.calls.some((call) => calls.includes(call)) || isInside(start.parent));
    this.#abandon(isInside);
    for (const child of this.#guessedSubAgents.keys()) if (isInside(child)) this.#guessedSubAgents.delete(child);
    session.takeResults(history);
    const sender = calls.find((call) => this.#guessedHandoffs.get(call) === agent);
    if (sender)
      this.#doubt(`${sender.facts.call.name} was taken for a handoff, but ${agent} then went on with its result.`);
    if (own) return this.#continue(own, request, calls);
    // A sub-agent may be shown its parent's history.
    const isOthers = origin.within && session.start?.enclosingKey === undefined;
    if (isOthers || !session.stack.isOpen || session.isAsking || (!wasAwaited && !session.start)) return undefined;
    return this.#continue(session, request, calls);
  }

  /** The framework has said which tool call or guardrail the request is made in. */
  #placeWithin({ key, tool, owner, cause: otherCause }: EnclosingToolOrGuardrail, request: AppRequest): AppSession {
    const open = this.#sessions.filter(({ stack }) => stack.isOpen);
    const sibling = open.find((each) => each.start?.enclosingKey === key && each.awaitedCalls.some(isNamedLikeHandoff));
    if (sibling) return this.#continue(sibling, request, []);
    const named = open
      .flatMap(({ runningCalls }) => runningCalls)
      .filter(({ facts }) => facts.call.name === tool?.name);
    const byId = tool?.callId ? this.calls.findLast(({ facts }) => facts.callId === tool.callId) : undefined;
    const owned = named.filter((each) => owner === undefined || this.sessionOf(each)?.stack.top === owner);
    const call =
      this.calls.find((each) => each === key) ??
      byId ??
      owned.find((each) => isBriefedBy(request, each)) ??
      owned[0] ??
      named[0];
    const parent = (call && this.sessionOf(call)) ?? open.findLast(({ stack }) => stack.top === owner) ?? this.main;
    if (owner !== undefined && parent === this.main && !tool && !parent.isBusy)
      this.#moveTo(parent, owner, APP_CODE_CAUSE);
    const cause = tool ? `tool ${call?.facts.call.name ?? tool.name}` : (otherCause ?? "guardrail");
    return this.spawn(request.agent, { parent, calls: call ? [call] : [], enclosingKey: key }, cause);
  }

  #placeByEvidence(request: AppRequest): AppSession {
    const { main } = this;
    const { agent, instructions, origin } = request;
    // A framework that says that a request is in no tool call speaks only for the calls of its own agents.
    const mayEnclose = ({ stack, lastRequest, run }: AppSession): boolean =>
      stack.isOpen && !run && (origin.within === undefined || lastRequest?.origin.within === undefined);
    const awaited = this.#sessions
      .filter(mayEnclose)
      .flatMap(({ awaitedCalls }) => awaitedCalls)
      .filter(({ facts }) => !facts.isForced);
    const enclosing = awaited.filter((call) => call.isRunning);
    const briefing = enclosing.filter((call) => !isNamedLikeHandoff(call) && isBriefedBy(request, call));
    if (briefing.length > 0) return this.#spawnInside(briefing, request);

    const continues = continuesConversation(request, this.callerWords, main);
    const isSameAgent =
      agent === main.stack.top &&
      (agent !== this.#names.unnamedAgent || instructions === main.lastRequest?.instructions);
    if (!main.isBusy) {
      const mainCalls = main.runningCalls.filter(({ facts }) => !facts.isForced);
      const isMain =
        mainCalls.length > 0
          ? continues && (isSameAgent || main.awaitedCalls.some(isNamedLikeHandoff))
          : enclosing.length === 0 && (continues || agent === main.stack.top || !main.lastRequest);
      if (isMain) return this.#continue(main, request, []);
    }
    const sender = awaited.find(isNamedLikeHandoff);
    const senderSession = sender && enclosing.every((call) => call === sender) ? this.sessionOf(sender) : undefined;
    if (senderSession) return this.#continue(senderSession, request, []);
    if (enclosing.length > 0) return this.#spawnInside(enclosing, request);
    if (continues && !isSameAgent) {
      this.#doubt(
        `${main.stack.top} and ${agent} went on with the conversation at the same time, and either may lead it.`,
      );
    }
    return this.spawn(request.agent, { parent: main, calls: [] }, APP_CODE_CAUSE);
  }

  /** `answered` are the calls whose results the request holds. */
  #continue(session: AppSession, { agent }: AppRequest, answered: readonly AppCall[]): AppSession {
    const { stack, awaitedCalls } = session;
    const unanswered = agent === stack.top ? undefined : awaitedCalls.find(isNamedLikeHandoff);
    const handoff = answered.find(isNamedLikeHandoff) ?? unanswered ?? answered.at(-1);
    if (unanswered && handoff === unanswered) {
      this.#guessedHandoffs.set(unanswered, stack.top);
      unanswered.finishAsHandoff();
    }
    for (const call of awaitedCalls) call.abandon();
    this.#moveTo(session, agent, handoff ? `tool ${handoff.facts.call.name}` : APP_CODE_CAUSE);
    return session;
  }

  #moveTo({ stack, lastRequest }: AppSession, agent: string, cause: string): void {
    if (agent === stack.top) return;
    if (!lastRequest && stack.top === this.#names.unnamedAgent) stack.nameFirstAgent(agent);
    else stack.handoff(agent, cause);
  }

  #spawnInside(candidates: readonly AppCall[], request: AppRequest): AppSession {
    // Of calls in several sessions, the innermost is the likeliest.
    const parent = this.sessionOf(candidates.at(-1) as AppCall) as AppSession;
    const calls = candidates.filter((call) => parent.calls.includes(call));
    const parents = new Set(candidates.map((call) => this.sessionOf(call)?.stack.path));
    if (parents.size > 1) {
      this.#doubt(
        `${request.agent} asked its model while tools of ${[...parents].join(" and of ")} ran, and may be a sub-agent of either.`,
      );
    }
    const names = new Set(calls.map(({ facts }) => facts.call.name));
    const child = this.spawn(request.agent, { parent, calls }, `tool ${[...names].join(" or ")}`);
    this.#guessedSubAgents.set(child, request.agent);
    return child;
  }

  /** Children go before their parents. A session is left alone while it or a tool of its is known to be at work. */
  #abandon(isOver: (session: AppSession) => boolean): void {
    const busy = new Set<AppSession | undefined>();
    for (const session of this.#sessions.toReversed()) {
      const isBusy = busy.has(session) || session.isBusy || session.runningCalls.some((call) => call.isWatched);
      if (isBusy) busy.add(session.start?.parent);
      if (isOver(session) && !(isBusy && session.start)) session.abandon();
    }
  }

  #doubt(reason: string): void {
    if (!this.#isUncertain) this.main.stack.reportUncertain(reason);
    this.#isUncertain = true;
  }
}
