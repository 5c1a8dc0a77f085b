/**
 * The model calls of one conversation. The app's own HTTP requests go to a `ModelEndpoint`, and those of a
 * `ScenarioLLM` straight to the host. Either way LiveKit says who asks, so nothing is inferred from the wire.
 */
import { inference, type llm } from "@livekit/agents";
import type { ApiToolCall } from "../../formats/api.ts";
import type { Host } from "../../host/host.ts";
import type { HttpRequest } from "../../host/middleware.ts";
import type { Prompt } from "../../host/model.ts";
import type { Answer } from "../../host/model-log.ts";
import { Speculation } from "../../host/speculation.ts";
import type { Stack } from "../../host/stack.ts";
import { MAIN_SESSION_ID, type ModelSettings } from "../../trace/events.ts";
import type { HistoryItem } from "../../trace/history-item.ts";
import { copyAsJson } from "../../trace/json.ts";
import type { Call } from "../../trace/thread.ts";
import type { Cancellation } from "../../world/cancellation.ts";
import { KeyedHistory } from "../app/call-keys.ts";
import { ModelEndpoint } from "../app/endpoint.ts";
import { interceptAppRequests } from "../app/interception.ts";
import { APP_PROVIDER_MODEL } from "../app/provider-model.ts";
import type { RequestingAgent } from "../app/request-source.ts";
import { traceNameOfAgent } from "./agent-names.ts";
import { usesKnownProviderApi, wrapChatWithRequestContext } from "./own-llm.ts";
import { PreemptiveReplies } from "./preemptive-replies.ts";
import { instructionFormsOf, promptOf, splitInstructions, withFailuresMarked } from "./prompt.ts";
import { type RequestContext, requestContextStorage } from "./request-context.ts";
import { type AskScenarioModel, ScenarioLLM } from "./scenario-llm.ts";

/** Who asks before a session has started. */
const ENTRY_AGENT = "entry";
/** The key under which `History` keeps the threads that are made only to look up a tape. */
const FORMAT_1_SESSION_ID = -1;

export class ModelRequestRouter {
  readonly preemptive = new PreemptiveReplies();
  /** That of the caller's session, once it has started. */
  mainStack: Stack | undefined;
  readonly #host: Host;
  readonly #endpoint: ModelEndpoint;
  /** The requests of a `ScenarioLLM` that have no answer yet. */
  readonly #open = new Set<Cancellation>();
  /** The calls of answers from the app's own provider that gave them no id. The plugin makes one up. */
  readonly #callsWithoutId: Call[] = [];
  #hungUp = false;

  constructor(host: Host) {
    const turn = { requestsInTurn: 0 };
    this.#host = host;
    this.#endpoint = new ModelEndpoint(host, turn);
    host.trace.subscribe(({ type }) => {
      if (type === "caller_turn") turn.requestsInTurn = 0;
    });
    interceptAppRequests(host, (http) => this.#respond(http));
  }

  /** Whether the caller has gone, so that a reply is no longer asked for. */
  get hasHungUp(): boolean {
    return this.#hungUp;
  }

  /** `given`, if the endpoint can answer its requests. */
  modelInPlaceOf(given: unknown): llm.LLM {
    const own = typeof given === "string" ? inference.LLM.fromModelString(given) : given;
    if (!usesKnownProviderApi(own)) return new ScenarioLLM(this.#askScenarioModel);
    wrapChatWithRequestContext(own);
    return own;
  }

  /** The trace's call for one that LiveKit is about to run. */
  callOf({ callId, name, args }: llm.FunctionCall): Call {
    const { history } = this.#host;
    const at = history.knows(callId) ? -1 : this.#callsWithoutId.findIndex((call) => call.name === name);
    if (at >= 0) history.alias(callId, this.#callsWithoutId.splice(at, 1)[0] as Call);
    return history.callOf({ callId, name, arguments: args });
  }

  hangUp(): void {
    this.#hungUp = true;
    for (const cancellation of this.#open) cancellation.cancel("hang-up");
    this.#endpoint.close();
    this.preemptive.close();
  }

  readonly #askScenarioModel: AskScenarioModel = async (chat, cancellation, onText) => {
    const host = this.#host;
    const context = { ...requestContextStorage.getStore(), chat };
    const { items, ...prompt } = await promptOf(chat, context.node?.agent);
    const isReply = isReplyOfAgent(context, prompt.instructions);
    if (cancellation.reason !== undefined || (this.#hungUp && isReply)) return undefined;
    const { agent, session } = this.#placeOf(context);
    if (host.scenarioModelFor(agent) === APP_PROVIDER_MODEL || host.modelNameFor(agent) !== undefined) {
      const problem = `${agent} has no LLM whose requests Offbook can pass on: it has none, or a realtime one, or one of an unknown API`;
      return host.scope.abort("bench.adapter", `${problem}. Give the scenario a scriptedModel() or a liveModel().`);
    }
    this.#open.add(cancellation);
    const speculation = this.#speculationOf(context);
    const answer = await host.ask({
      ...prompt,
      auxiliary: !isReply,
      agent,
      session,
      thread: host.history.threadOf(items, session),
      settings: copyAsJson({ toolChoice: chat.toolChoice, parallelToolCalls: chat.parallelToolCalls }) as ModelSettings,
      cancellation,
      speculation,
      onText,
    });
    this.#open.delete(cancellation);
    return { answer, calls: host.history.admit(answer) };
  };

  async #respond(http: HttpRequest): Promise<Response | undefined> {
    const context = requestContextStorage.getStore() ?? {};
    const format1 = this.#host.hasFixedModel ? undefined : await this.#format1PromptOf(context);
    const stack = context.node?.stack ?? this.mainStack;
    return this.#endpoint.respond(http, {
      isOpen: stack?.isOpen ?? true,
      report: (message) => (stack ? stack.report(message) : void this.#host.scope.abort("bench.adapter", message)),
      askerOf: (instructions) => this.#askerOf(context, instructions, format1),
    });
  }

  #askerOf(context: RequestContext, system: string, format1: Prompt["format1"]): RequestingAgent {
    const host = this.#host;
    const { agent, session } = this.#placeOf(context);
    const isReply = isReplyOfAgent(context, system);
    return {
      agent,
      model: isReply ? host.modelNameFor(agent) : undefined,
      replaceInstructions(own) {
        if (!isReply) return own;
        const { instructions } = splitInstructions(own, context.node?.agent);
        const replaced = host.instructionsFor(agent, instructions);
        return replaced === undefined ? undefined : replaced + own.slice(instructions.length);
      },
      place: (items) => ({
        session,
        thread: host.history.threadOf(withCallIds(withFailuresMarked(items, context.chat)), session),
        speculation: this.#speculationOf(context),
        format1,
        admit: (answer) => this.#admit(answer),
      }),
    };
  }

  /** A request from outside `llmNode`, such as a tool's, is the active agent's. */
  #placeOf({ node }: RequestContext): Pick<Prompt, "agent" | "session"> {
    if (node) return { agent: traceNameOfAgent(node.agent), session: node.stack.session };
    return { agent: this.mainStack?.top ?? ENTRY_AGENT, session: MAIN_SESSION_ID };
  }

  #speculationOf({ node, isRecoveryCheck }: RequestContext): Speculation | undefined {
    if (!isRecoveryCheck) return this.preemptive.speculationFor(node?.speech);
    const speculation = new Speculation();
    speculation.settle("discarded");
    return speculation;
  }

  #admit(answer: Answer): ApiToolCall[] {
    const { history } = this.#host;
    return history.admit(answer).map(({ callId: ownId, name, arguments: text }, index) => {
      const call = answer.calls?.[index] as Call;
      const callId = answer.wire?.callIds?.[index] ?? ownId;
      if (callId === "") this.#callsWithoutId.push(call);
      else history.alias(callId, call);
      return { callId, name, arguments: text };
    });
  }

  /** Format 1 has every request as a `ScenarioLLM` makes it. */
  async #format1PromptOf(context: RequestContext): Promise<Prompt["format1"]> {
    if (!context.chat) return undefined;
    const host = this.#host;
    const { instructions: own, directive, items, toolSpecs } = await promptOf(context.chat, context.node?.agent);
    const base = isReplyOfAgent(context, own) ? host.instructionsFor(this.#placeOf(context).agent, own) : own;
    const instructions = directive ? `${base}\n\n${directive}` : (base ?? own);
    return { instructions, toolSpecs, thread: host.history.threadOf(items, FORMAT_1_SESSION_ID) };
  }
}

/** A reply comes with a tool context, even an empty one. A summary or a guardrail does not, and a variant leaves it. */
function isReplyOfAgent({ node, chat }: RequestContext, system: string): boolean {
  if (!node) return false;
  return chat ? chat.toolCtx !== undefined : instructionFormsOf(node.agent).some((own) => system.includes(own));
}

/** A plugin may send calls without their ids, as Google's does to Vertex AI. */
function withCallIds(items: readonly HistoryItem[]): readonly HistoryItem[] {
  return items.some((item) => item.type === "call" && item.callId === "") ? new KeyedHistory(items).items : items;
}
