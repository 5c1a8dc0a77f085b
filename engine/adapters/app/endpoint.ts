/** Answers an app's HTTP requests to model providers, in one conversation. */

import type { ApiAnswer, ApiRequest, ApiUrlAndBody, ProviderApi } from "../../formats/api.ts";
import { providerApiAt } from "../../formats/apis.ts";
import type { Host } from "../../host/host.ts";
import type { HttpRequest } from "../../host/middleware.ts";
import type { ToolSpec } from "../../host/model.ts";
import type { Answer } from "../../host/model-log.ts";
import { errorMessageOf, InputError } from "../../input/errors.ts";
import { type Json, parseTraceJson } from "../../trace/json.ts";
import { Cancellation } from "../../world/cancellation.ts";
import { endOfCurrentInstant } from "../../world/clock.ts";
import { ConditionWaiters } from "../../world/conditions.ts";
import { impossibleAnswerProblem } from "./impossible-answer.ts";
import { errorResponse, ModelResponseWriter } from "./reply.ts";
import type { RequestInSession, RequestingAgent, RequestSource } from "./request-source.ts";
import { StoredHistory } from "./stored-history.ts";

const OWN_RESPONSE_ID_PREFIX = "resp_offbook_";
/** Each request holds the whole history, so a loop with no end gets slower and slower. */
const MAX_REQUESTS_PER_TURN = 1000;
const HOSTED_TOOL_REASON = "It runs at the provider, so calls to it are not seen.";
const BACKGROUND_MESSAGE =
  "The app asks for a background response, whose answer Offbook cannot follow. Turn background off in tests, or stream the response.";

/** A request, read. */
interface ParsedModelRequest {
  api: ProviderApi;
  call: ApiUrlAndBody;
  request: ApiRequest;
  body: string;
}

const never = (): Promise<never> => new Promise(() => {});

function parseJsonOrNull(text: string): Json {
  try {
    return parseTraceJson(text);
  } catch {
    return null;
  }
}

export class ModelEndpoint {
  readonly #host: Host;
  readonly #turn: { requestsInTurn: number };
  readonly #stored = new StoredHistory();
  /** By their JSON text. The token counter and the trace know unchanged tools by identity. */
  readonly #toolSpecs = new Map<string, ToolSpec[]>();
  readonly #inFlight = new Set<Cancellation>();
  readonly #conditions = new ConditionWaiters();
  #responses = 0;

  /** The owner of `turn` sets its count to 0 when a turn begins. */
  constructor(host: Host, turn: { requestsInTurn: number }) {
    this.#host = host;
    this.#turn = turn;
  }

  /** Gives nothing for a request that asks no model. */
  async respond(http: HttpRequest, source: RequestSource): Promise<Response | undefined> {
    const { url } = http;
    if (http.method !== "POST" || !providerApiAt(url)) return undefined;
    const body = http.body?.toString() ?? "";
    const call = { url, body: parseJsonOrNull(body) };
    const api = providerApiAt(url, call.body);
    if (!api) return undefined;
    if (!source.isOpen) return never();
    let read: ParsedModelRequest;
    try {
      read = this.#read(api, call, body);
    } catch (error) {
      return this.#refuse(api, error, source);
    }
    if (read.request.settings.background && !read.request.stream) {
      return this.#host.scope.abort("bench.adapter", BACKGROUND_MESSAGE);
    }
    if (++this.#turn.requestsInTurn > MAX_REQUESTS_PER_TURN) return this.#abortRunaway();
    return this.#ask(read, http, source);
  }

  /** Resolves once no request is in flight, and the app has had the time to make another. */
  async idle(): Promise<void> {
    do {
      await this.#conditions.until(() => this.#inFlight.size === 0);
      await endOfCurrentInstant(this.#host.clock);
    } while (this.#inFlight.size > 0);
  }

  close(): void {
    for (const cancellation of this.#inFlight) cancellation.cancel("the conversation is over");
  }

  #abortRunaway(): Promise<never> {
    const { scope, trace } = this.#host;
    const called = trace.events.findLast((event) => event.type === "tool_call")?.name;
    const message = `The app asked its models ${MAX_REQUESTS_PER_TURN} times in one turn, and nothing stopped it.${called ? ` Its last call was to ${called}.` : ""} Cap its steps.`;
    return scope.abort("stuck.limit", message);
  }

  #refuse(api: ProviderApi, error: unknown, source: RequestSource): Response {
    const problem = errorMessageOf(error);
    source.report(`The app sent a request that ${api.name} refuses with HTTP 400. ${problem}`);
    return errorResponse(api, 400, problem);
  }

  #read(api: ProviderApi, call: ApiUrlAndBody, body: string): ParsedModelRequest {
    const request = api.readRequest(call, this.#stored.itemsById);
    const { previousResponseId: previous } = request;
    // A provider may know a response from before this run.
    const isOurs = this.#host.hasFixedModel || previous?.startsWith(OWN_RESPONSE_ID_PREFIX);
    if (previous !== undefined && isOurs && !this.#stored.itemsById.has(previous)) {
      throw new InputError(`previous_response_id: No earlier response has the id ${previous}.`);
    }
    return { api, call, request, body };
  }

  #ask(sent: ParsedModelRequest, http: HttpRequest, source: RequestSource): Promise<Response> {
    const host = this.#host;
    const storedSystem = this.#stored.systemBefore(sent.request);
    const instructions = sent.request.system.join("\n\n") || storedSystem.instructions;
    let asker: RequestingAgent;
    try {
      asker = source.askerOf(instructions);
    } catch (error) {
      return host.scope.abort("bench.adapter", errorMessageOf(error));
    }
    const { agent } = asker;
    let read: ParsedModelRequest | undefined;
    try {
      read = this.#withVariant(sent, asker);
    } catch (error) {
      return Promise.resolve(this.#refuse(sent.api, error, source));
    }
    if (!read) return never();
    const { api, call, request } = read;
    for (const tool of request.hostedTools) host.scope.unobservedNames.tool.set(tool, HOSTED_TOOL_REASON);
    const placed = asker.place(this.#stored.itemsOf(request));

    const cancellation = new Cancellation();
    const withdraw = (): void => cancellation.cancel("the app withdrew its request");
    const id = `${OWN_RESPONSE_ID_PREFIX}${++this.#responses}`;
    const reply = new ModelResponseWriter(api, call, request.stream ? id : undefined, withdraw);
    http.signal?.addEventListener("abort", withdraw);
    if (http.signal?.aborted) withdraw();
    this.#inFlight.add(cancellation);
    const [prompt = "", ...notes] = [...request.system, ...storedSystem.texts];
    const asking = host.ask({
      agent,
      session: placed.session,
      instructions: prompt,
      directive: notes.join("\n\n"),
      toolSpecs: this.#toolSpecsOf(request),
      settings: request.settings,
      thread: placed.thread,
      speculation: placed.speculation,
      format1: placed.format1,
      cancellation,
      onText: request.stream ? reply.sendText : undefined,
      wire: { headers: http.headers, onChunk: reply.sendChunk, ...read },
    });
    void asking.then((answer) => {
      http.signal?.removeEventListener("abort", withdraw);
      this.#inFlight.delete(cancellation);
      this.#conditions.notify();
      const problem = answer.scripted && impossibleAnswerProblem(api, request, answer);
      if (problem) {
        const message = `No provider would give the script's answer to ${agent}. ${problem}\nChange the script, or the app's request.`;
        return host.scope.abort("script.impossible-answer", message);
      }
      const given = this.#admit(placed, answer, request, id);
      if (given) this.#stored.keep(api, request, instructions, given);
      if (cancellation.reason !== undefined) return;
      if (!given) reply.fail(answer.thrown);
      else if (answer.wire) reply.forward(answer.wire);
      else reply.finish(given);
    });
    return reply.response;
  }

  /** Gives nothing if the variant's function failed, which has ended the run. */
  #withVariant(read: ParsedModelRequest, asker: RequestingAgent): ParsedModelRequest | undefined {
    const { api, request } = read;
    const own = request.system[0] ?? "";
    // Stored instructions were replaced in the request that had them.
    const isStored = request.system.length === 0 && this.#stored.systemBefore(request).texts.length > 0;
    const instructions = isStored ? own : asker.replaceInstructions(own);
    const { model } = asker;
    if (instructions === undefined) return undefined;
    if (instructions === own && model === undefined) return read;
    const call = api.rewrite(read.call, { instructions: instructions === own ? undefined : instructions, model });
    return { api, call, request: api.readRequest(call, this.#stored.itemsById), body: JSON.stringify(call.body) };
  }

  /** Gives nothing for a request that failed or was withdrawn. */
  #admit(placed: RequestInSession, answer: Answer, request: ApiRequest, id: string): ApiAnswer | undefined {
    const calls = placed.admit(answer, request);
    if (answer.error !== undefined || answer.cancelled) return undefined;
    const { text = "", usage, finishReason = calls.length > 0 ? "tool-calls" : "stop" } = answer;
    return { id: answer.wire?.id ?? id, text, calls, finishReason, usage, itemsById: answer.wire?.itemsById };
  }

  #toolSpecsOf({ tools, toolChoice }: ApiRequest): ToolSpec[] {
    const offered = toolChoice === "none" ? [] : tools;
    const key = JSON.stringify(offered);
    const specs = this.#toolSpecs.get(key) ?? offered.map((tool) => ({ ...tool, parameters: () => tool.parameters }));
    this.#toolSpecs.set(key, specs);
    return specs;
  }
}
