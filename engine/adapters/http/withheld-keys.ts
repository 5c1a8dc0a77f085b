/**
 * Keeps the providers' keys in Offbook's environment from a server, and puts them into the requests that it sends to
 * Offbook. So a client with a hard-coded base URL cannot spend them unseen.
 */
import type { HttpRequest } from "../../host/middleware.ts";

export class WithheldKeys {
  /** What the server has in place of each key, by variable. */
  readonly substitutes: Record<string, string> = {};
  readonly #keysBySubstitute = new Map<string, string>();

  constructor(env: NodeJS.ProcessEnv, variables: readonly string[]) {
    for (const name of variables) {
      const key = env[name]?.trim();
      if (!key) continue;
      const substitute = `offbook-withheld-${name}`;
      this.substitutes[name] = substitute;
      this.#keysBySubstitute.set(substitute, key);
    }
  }

  restore(request: HttpRequest): HttpRequest {
    const [url, headers] = [new URL(request.url), new Headers(request.headers)];
    for (const [substitute, key] of this.#keysBySubstitute) {
      url.search = url.search.replace(substitute, encodeURIComponent(key));
      for (const [name, value] of request.headers) {
        if (value.includes(substitute)) headers.set(name, value.split(substitute).join(key));
      }
    }
    return { ...request, url, headers };
  }
}
