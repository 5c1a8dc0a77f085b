import { ModelRequest, type ModelResponse } from "../../host/model.ts";
import { errorMessageOf } from "../../input/errors.ts";
import { MAIN_SESSION_ID } from "../../trace/events.ts";
import { sleep } from "../../world/clock.ts";
import { owningWorld, runOutsideWorld } from "../../world/world.ts";
import type { TurnContext } from "../turn-by-turn.ts";
import { HttpConversation } from "./conversation.ts";
import type { RemoteAgentSettings } from "./options.ts";
import { postTurnRequest, type TurnResponse } from "./post.ts";
import type { TransitionEvent, TurnReply, TurnRequest } from "./protocol.ts";

/** An agent behind a URL. Each exchange is recorded as one model call, which is all that can be seen of it from here. */
export class RemoteAgent extends HttpConversation {
  readonly #settings: RemoteAgentSettings;

  constructor(context: TurnContext, settings: RemoteAgentSettings) {
    super(context, settings);
    this.#settings = settings;
  }

  protected async exchange(request: TurnRequest): Promise<TurnReply> {
    const { host, stack, life } = this.context;
    let reply: TurnReply = {};
    const respond = async (): Promise<ModelResponse> => {
      const response = await this.#send(request);
      // The reply is recorded even if the caller hangs up first, since the tools that it reports have run.
      if (response.status < 500) reply = await this.readReply(response);
      await sleep(host.clock, this.#settings.latencyMs ?? response.tookMs);
      if (response.status >= 500) throw this.serverErrorOf(response);
      const usage = reply.usage ? { ...reply.usage, source: "reported" as const } : undefined;
      return { usage, measured: this.#settings.latencyMs === undefined || undefined };
    };
    const prompt = { agent: stack.top, session: MAIN_SESSION_ID, instructions: "", toolSpecs: [], thread: this.thread };
    const { error } = await host.models.record(new ModelRequest({ ...prompt, cancellation: life }), respond);
    if (error !== undefined) throw new Error(error);
    return reply;
  }

  protected async recordTransition(event: TransitionEvent): Promise<void> {
    const { stack } = this.context;
    const cause = "reported";
    if ("handoff" in event) stack.handoff(event.handoff, cause);
    else if ("delegate" in event) stack.delegate(event.delegate, cause);
    else {
      const outcome = event.error == null ? { result: event.result } : { error: event.error };
      if ("spawn" in event) stack.spawn(event.spawn, cause).return(cause, outcome);
      else if (stack.path !== stack.top) stack.return(cause, outcome);
      else await this.abort(`It sent a return, but ${stack.top} is no task.`);
    }
  }

  /** The query is left out of the message, since it may hold a key. */
  protected abort(problem: string): Promise<never> {
    const { origin, pathname } = new URL(this.#settings.url);
    return this.context.host.scope.abort(
      "bench.adapter",
      `The agent at ${origin}${pathname} cannot be tested. ${problem}`,
    );
  }

  #send(request: TurnRequest): Promise<TurnResponse> {
    const stopped = owningWorld()?.network?.beforeSideEffect(`the agent at ${new URL(this.#settings.url).origin}`);
    // The run has ended, with the reason.
    if (stopped) return new Promise(() => {});
    const sending = this.context.host.clock.io(() => runOutsideWorld(() => postTurnRequest(this.#settings, request)));
    return sending.catch((error: unknown) => this.abort(errorMessageOf(error)));
  }
}
