/** The requests of an app in a session on the wall clock. Those to a model are answered, and others go out as they are. */
import { providerApiAt } from "../../engine/formats/apis.ts";
import type { Host } from "../../engine/host/host.ts";
import { runMiddlewareChain } from "../../engine/host/middleware.ts";
import { hasPlaceholderKey } from "../../engine/input/placeholder-keys.ts";

const PROVIDER_HOST_PATTERN =
  /^(?:api\.(?:openai\.com|anthropic\.com|groq\.com|mistral\.ai|deepseek\.com|x\.ai|together\.(?:xyz|ai))|openrouter\.ai|generativelanguage\.googleapis\.com|.*\.openai\.azure\.com)$/;

export class SessionNetwork {
  readonly #host: Host;

  constructor(host: Host) {
    this.#host = host;
  }

  intercepts(method: string, url: URL): boolean {
    return PROVIDER_HOST_PATTERN.test(url.hostname) || (method === "POST" && providerApiAt(url) !== undefined);
  }

  async answer(request: Request): Promise<Response | undefined> {
    const steps = this.#host.scope.middleware.map((each) => each.http);
    return runMiddlewareChain(steps, request, async () => this.#refusal(request));
  }

  /** For a request to a provider that asks no model, such as for an embedding or to upload a trace. */
  #refusal({ method, url, headers }: Request): Response | undefined {
    const { origin, hostname, pathname } = new URL(url);
    const hasNoKey = hasPlaceholderKey(url, headers);
    if (!hasNoKey && !(this.#host.hasFixedModel && PROVIDER_HOST_PATTERN.test(hostname))) return undefined;
    const reason = hasNoKey ? "no API key is set" : "the session has a scripted model";
    const message = `Offbook did not send ${method} ${origin}${pathname}, because ${reason}.`;
    return Response.json({ error: { message } }, { status: hasNoKey ? 401 : 403 });
  }
}
