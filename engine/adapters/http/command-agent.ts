import { resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { providerApiAt } from "../../formats/apis.ts";
import type { HttpRequest } from "../../host/middleware.ts";
import { runMiddlewareChain } from "../../host/middleware.ts";
import { errorMessageOf } from "../../input/errors.ts";
import { toolCallsOf } from "../../trace/views.ts";
import { sleep } from "../../world/clock.ts";
import { owningWorld, runOutsideWorld } from "../../world/world.ts";
import { InferringEndpoint } from "../app/inferring-endpoint.ts";
import { missingKeyProblem } from "../app/missing-key.ts";
import { credentialsOf } from "../app/provider-request.ts";
import type { CallerWords, TurnContext } from "../turn-by-turn.ts";
import { HttpConversation, outcomeOfCallEvent } from "./conversation.ts";
import { ModelListener } from "./model-listener.ts";
import type { CommandAgentSettings } from "./options.ts";
import { postTurnRequest } from "./post.ts";
import type { CallEvent, TransitionEvent, TurnReply, TurnRequest } from "./protocol.ts";
import { PythonReportReader } from "./python-reports.ts";
import {
  baseEnvironment,
  PROVIDER_KEY_VARIABLES,
  providerBaseUrlsOf,
  proxyEnvironment,
  serverEnvironment,
} from "./server-environment.ts";
import { ServerProcess } from "./server-process.ts";
import { ServerSynchronizer } from "./server-synchronizer.ts";
import { WithheldKeys } from "./withheld-keys.ts";

/** An agent in a server that this conversation starts, and whose requests to model providers it answers. */
export class CommandAgent extends HttpConversation {
  readonly #settings: CommandAgentSettings;
  readonly #endpoint: InferringEndpoint;
  readonly #pythonReports: PythonReportReader;
  readonly #server: ServerProcess;
  readonly #synchronizer: ServerSynchronizer;
  /** The agents that the server's events name. */
  readonly #reportedAgents = new Set<string>();
  /** The ids of the calls that one of the server's events stands for. */
  readonly #reportedCalls = new Set<number>();
  /** Where the current turn begins in the trace. */
  #turnStartSeq = 0;
  #url = "";

  constructor(context: TurnContext, settings: CommandAgentSettings) {
    super(context, settings);
    const { host, stack } = context;
    this.#settings = settings;
    this.#endpoint = new InferringEndpoint(host, stack, settings.agents, settings.name);
    this.#pythonReports = new PythonReportReader(this.#endpoint.inference);
    this.#server = new ServerProcess(settings);
    this.#synchronizer = new ServerSynchronizer(host.clock, {
      ...settings,
      isBusy: () => this.#server.isBusy(),
      isOver: () => !stack.isOpen || host.trace.closed,
      onTimeout: (problem) => void this.abort(problem),
    });
  }

  override async greet(): Promise<void> {
    // The run has ended, with the reason.
    if (owningWorld()?.network?.beforeSideEffect(`the agent's server (${this.#server.programName})`)) {
      return new Promise(() => {});
    }
    await this.#start().catch((error: unknown) => this.abort(errorMessageOf(error)));
    if (this.context.life.reason === undefined) await super.greet();
  }

  override answer(words: CallerWords): Promise<void> {
    this.#endpoint.inference.callerWords = words.texts.at(-1) ?? "";
    return super.answer(words);
  }

  drain(): Promise<void> {
    return this.#endpoint.idle();
  }

  close(): void {
    const { host, stack } = this.context;
    this.#server.kill();
    this.#endpoint.close();
    for (const event of host.trace.events) if (event.type === "model_request") this.#reportedAgents.delete(event.agent);
    if (this.#reportedAgents.size > 0) {
      stack.reportUncertain(
        `The server reported ${[...this.#reportedAgents].join(" and ")}, but no request to a model had that name. Name each agent in the agents option.`,
      );
    }
  }

  protected async exchange(request: TurnRequest): Promise<TurnReply> {
    const { host, life } = this.context;
    const { headers, latencyMs, timeoutMs } = this.#settings;
    this.#turnStartSeq = host.trace.events.length;
    const target = { url: this.#url, headers: { connection: "close", ...headers } };
    const response = await this.#synchronizer
      // The endpoint applies a variant's instructions.
      .waitFor(
        () => postTurnRequest(target, { ...request, instructions: {} }),
        `It neither answered nor asked a model for ${timeoutMs} ms.`,
      )
      .catch((error: unknown) => this.abort(this.#server.exitProblem ?? errorMessageOf(error)));
    if (life.reason === undefined) this.#endpoint.inference.endTurn();
    if (response.status >= 500) {
      host.scope.errorDetails = this.#describeOutput();
      throw this.#withModelError(this.serverErrorOf(response));
    }
    const reply = await this.readReply(response);
    if (latencyMs > 0) await sleep(host.clock, latencyMs);
    return reply;
  }

  /** A call that the wire has shown is not recorded again. The report gives its result, if no request held that. */
  protected override recordCall(event: CallEvent): number {
    const { host, tools } = this.context;
    const candidates = toolCallsOf(host.trace.events.slice(this.#turnStartSeq)).filter(
      ({ id, name }) => name === event.call && !this.#reportedCalls.has(id),
    );
    const seen = candidates.find(({ input }) => isDeepStrictEqual(input, event.input)) ?? candidates[0];
    if (seen) tools.amend(seen.id, outcomeOfCallEvent(event));
    const id = seen?.id ?? super.recordCall(event);
    this.#reportedCalls.add(id);
    return id;
  }

  /** The stack is read from the wire. `close` checks that it has every agent that was reported. */
  protected recordTransition(event: TransitionEvent): void {
    if ("return" in event) return;
    this.#reportedAgents.add("handoff" in event ? event.handoff : "spawn" in event ? event.spawn : event.delegate);
  }

  protected abort(problem: string): Promise<never> {
    const message = `The agent's server (${this.#server.programName}) cannot be tested. ${problem}`;
    return this.context.host.scope.abort("bench.adapter", `${message}\n${this.#describeOutput()}`);
  }

  async #start(): Promise<void> {
    const { scope, clock } = this.context.host;
    const { cwd, env, url, timeoutMs } = this.#settings;
    const base = baseEnvironment(env);
    const keys = new WithheldKeys(
      base,
      PROVIDER_KEY_VARIABLES.filter((name) => !Object.hasOwn(env, name)),
    );
    const listener = new ModelListener(this.#synchronizer, providerBaseUrlsOf(base), (request) =>
      this.#respond(keys.restore(request)),
    );
    const port = await clock.io(() => runOutsideWorld(() => listener.listen()));
    this.#url = `http://127.0.0.1:${port}${url}`;
    // A session has the real network.
    const network = owningWorld()?.network;
    const proxy = network && proxyEnvironment(env, listener.proxyUrl, network.allowHosts);
    listener.onProxied = (method, target) =>
      void network
        ?.refuse(method, target, "The agent's server made it, and Offbook mocks only its requests to models.")
        .catch(() => {});
    const exited = this.#server.start({
      port,
      cwd: resolve(scope.scenarioFolder, cwd),
      env: serverEnvironment({ ...base, ...keys.substitutes, ...proxy }, port, listener.baseUrls),
    });
    void exited.then((hasFailed) => {
      listener.close();
      if (hasFailed) this.#synchronizer.deliver(() => void this.abort(this.#server.exitProblem as string));
    });
    await this.#synchronizer.waitFor(
      () => this.#server.untilListening(port),
      `It did not listen within ${timeoutMs} ms. It must listen on 127.0.0.1, on the port in PORT. timeoutMs sets the limit.`,
    );
  }

  /** A request of the server's goes the way of an app's: to the handlers, the model, the tape or an allowed host. */
  async #respond(request: HttpRequest): Promise<Response> {
    const { scope, hasFixedModel } = this.context.host;
    const origin = this.#pythonReports.take(request.headers);
    const steps = providerApiAt(request.url) ? scope.middleware.map((each) => each.http) : [];
    const response = await runMiddlewareChain(steps, request, (passed) => this.#endpoint.respond(passed, origin));
    if (response) return response;
    if (owningWorld()) return fetch(request.url, request);
    const message = hasFixedModel
      ? "Offbook did not send this request, because the session has a scripted model."
      : missingKeyProblem(request.url, credentialsOf(request));
    if (message === undefined) return fetch(request.url, request);
    return Response.json({ error: { message } }, { status: hasFixedModel ? 403 : 401 });
  }

  /** A server's error page seldom says that it has given up on its model. */
  #withModelError(error: Error): Error {
    const last = this.context.host.trace.events
      .slice(this.#turnStartSeq)
      .findLast((event) => event.type === "model_response");
    return last?.error === undefined ? error : new Error(`${error.message} (its model had failed: ${last.error})`);
  }

  #describeOutput(): string {
    return this.#server.describeOutput((text) => this.redact(text));
  }
}
