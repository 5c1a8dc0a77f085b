/** A `ModelEndpoint` for an app whose agents and stack are inferred from its requests. */
import type { Host } from "../../host/host.ts";
import type { HttpRequest } from "../../host/middleware.ts";
import type { Answer } from "../../host/model-log.ts";
import type { Stack } from "../../host/stack.ts";
import { type AgentPatterns, RequestAgentNamer, UNNAMED_AGENT } from "./agent-names.ts";
import type { AppRequest } from "./app-session.ts";
import { KeyedHistory } from "./call-keys.ts";
import { ModelEndpoint } from "./endpoint.ts";
import type { RequestOrigin } from "./frameworks/origin.ts";
import type { RequestInSession, RequestingAgent } from "./request-source.ts";
import { StackInference } from "./stack-inference.ts";

export class InferringEndpoint {
  readonly inference: StackInference;
  /** Told of each answer in the conversation with the caller, just before the app gets its end. */
  onMainAnswer: ((answer: Answer) => void) | undefined;
  /** Told of each request in that conversation. */
  onMainRequest: (() => void) | undefined;
  readonly #host: Host;
  readonly #names: RequestAgentNamer;
  readonly #endpoint: ModelEndpoint;

  /** `unnamedAgent` is the name of an agent that nothing else names. */
  constructor(host: Host, stack: Stack, patterns: AgentPatterns, unnamedAgent = UNNAMED_AGENT) {
    this.#host = host;
    this.#names = new RequestAgentNamer(patterns, unnamedAgent);
    this.inference = new StackInference(host, stack, this.#names);
    this.#endpoint = new ModelEndpoint(host, this.inference);
  }

  /** Gives nothing for a request that asks no model. */
  respond(http: HttpRequest, origin: RequestOrigin): Promise<Response | undefined> {
    const { stack } = this.inference.main;
    return this.#endpoint.respond(http, {
      isOpen: stack.isOpen,
      report: (message) => stack.report(message, origin.agent),
      askerOf: (instructions) => this.#askerOf(instructions, origin),
    });
  }

  idle(): Promise<void> {
    return this.#endpoint.idle();
  }

  close(): void {
    this.#endpoint.close();
    this.inference.close();
    for (const [name, reason] of this.#names.missedNames) this.#host.scope.unobservedNames.agent.set(name, reason);
  }

  #askerOf(instructions: string, origin: RequestOrigin): RequestingAgent {
    const agent = this.#names.nameOf(instructions, origin);
    return {
      agent,
      model: this.#host.modelNameFor(agent),
      replaceInstructions: (own) => this.#host.instructionsFor(agent, own),
      place: (items) => this.#place({ agent, instructions, history: new KeyedHistory(items), origin }),
    };
  }

  #place(placed: AppRequest): RequestInSession {
    const session = this.inference.place(placed);
    if (!session.start) this.onMainRequest?.();
    return {
      session: session.stack.session,
      thread: session.history.threadOf(placed.history.items, session.stack.session),
      admit: (answer, request) => {
        const calls = session.admit(answer, request);
        if (!session.mayRetry && !session.start) this.onMainAnswer?.(answer);
        return calls;
      },
    };
  }
}
