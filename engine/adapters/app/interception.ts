/** Sends an app's requests to whatever answers them, in a run or in a session. */
import { AsyncLocalStorage } from "node:async_hooks";
import type { Host } from "../../host/host.ts";
import type { HttpRequest } from "../../host/middleware.ts";
import { conversationStorage } from "./current-conversation.ts";

/** For an app that has no `AppConversation`, since its framework holds the conversation. */
const frameworkHostStorage = new AsyncLocalStorage<Host | undefined>();

/** The network's interceptors are in a higher layer, which sets this. */
export const appCodeHooks: { beforeAppCode?(): void } = {};

/** The host of the conversation that the running code of an app belongs to. */
export const currentAppHost = (): Host | undefined =>
  conversationStorage.getStore()?.context.host ?? frameworkHostStorage.getStore();

export function runAsAppCode<T>(host: Host, work: () => T): T {
  appCodeHooks.beforeAppCode?.();
  return frameworkHostStorage.run(host, work);
}

/** Runs Offbook's own work for an app. Its requests are not intercepted, and it reads no placeholder key. */
const runOutsideApp = <T>(work: () => T): T =>
  conversationStorage.run(undefined, () => frameworkHostStorage.run(undefined, work));

/** `respond` is offered each request that the scenario's own handlers leave. */
export function interceptAppRequests(
  { scope, clock }: Host,
  respond: (request: HttpRequest) => Promise<Response | undefined>,
): void {
  scope.middleware = [
    { model: (call, next) => runOutsideApp(() => next(call)) },
    ...scope.middleware,
    // A check has a clock of its own, and its requests are not the app's.
    { http: async (request, next) => (scope.clock === clock && (await respond(request))) || next(request) },
  ];
}
