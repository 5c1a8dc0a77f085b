import type { RequestHandler } from "msw";
import type { Middleware } from "../../engine/host/middleware.ts";
import type { Scope } from "../../engine/host/scope.ts";
import { errorMessageOf } from "../../engine/input/errors.ts";
import { abortRunAndRejectRequest, describeRequest } from "./network.ts";
import { interceptAllDispatchers } from "./undici.ts";

/** What msw's `bypass()` adds to a request's Accept header. */
const MSW_BYPASS_HEADER_PATTERN = /(, )?msw\/passthrough/;

/** Answers requests with the first of a scenario's msw handlers that has a response. */
export function mswHandlerMiddleware(shared: readonly object[], scope: Scope): Middleware {
  if (shared.length > 0) interceptAllDispatchers();
  // A handler stores on itself that it was used, and how far its generator has got, so each run has its own copy.
  const handlers: RequestHandler[] = shared.map((handler) =>
    Object.assign(Object.create(handler), { isUsed: false, resolverIterator: undefined, scheduledCleanups: new Map() }),
  );
  let requests = 0;
  return {
    async http(request, next) {
      const accept = request.headers.get("accept") ?? "";
      const bypassed = MSW_BYPASS_HEADER_PATTERN.test(accept);
      if (bypassed) request.headers.set("accept", accept.replace(MSW_BYPASS_HEADER_PATTERN, "") || "*/*");
      const requestId = String(++requests);
      try {
        for (const handler of bypassed ? [] : handlers) {
          const response = (await handler.run({ request: new Request(request.url, request), requestId }))?.response;
          if (response?.headers.get("x-msw-intention") === "passthrough") break;
          if (response) return response;
        }
      } catch (error) {
        // As a 500, a failed assertion in a handler would be lost in the tool's error handling.
        const asked = describeRequest(request.method, request.url);
        return abortRunAndRejectRequest(
          scope,
          "script.handler-threw",
          `The handler of ${asked} threw: ${errorMessageOf(error)}`,
        );
      }
      return next(request);
    },
  };
}
