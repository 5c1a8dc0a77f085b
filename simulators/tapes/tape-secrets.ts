/** A tape holds placeholders and a run holds true values. This translates between them, for one run. */
import {
  hasSecretPlaceholder,
  matchSecretPlaceholders,
  SECRET_PLACEHOLDER_PATTERN,
} from "../../engine/input/placeholders.ts";
import { secretsInVariable } from "../../engine/input/secret-variables.ts";
import { currentSecrets, mapStrings, type SecretBlankedListener, SecretBlanker } from "../../engine/input/secrets.ts";
import { withStreamPartsResized } from "../../engine/trace/blanked-events.ts";
import { blankJsonInChunks } from "./body-secrets.ts";
import type { TapedResponse } from "./format.ts";

const CREDENTIAL_LABEL = "REQUEST_CREDENTIAL";

export class TapeSecrets {
  readonly #secrets = currentSecrets();
  /** By label, what this run has where the environment gives no value: an encoding, a part, or a default. */
  readonly #seen = new Map<string, string>();

  blank<Value>(value: Value, onBlank?: SecretBlankedListener): Value {
    return this.#secrets.blank(value, (label, text) => {
      if (/\.(?:base64|part)$/.test(label)) this.#seen.set(label, text);
      onBlank?.(label, text);
    });
  }

  /** Whether the blanked JSON `local` is `taped` but for secrets that are unset here. */
  matches(taped: string, local: string): boolean {
    const found = matchSecretPlaceholders(taped, local, this.#secrets);
    for (const [label, text] of found ?? []) {
      if (text !== "" && text !== "undefined") this.#seen.set(label, this.#restore(text));
    }
    return found !== undefined;
  }

  /** `credentials` are the request's, which need not come from the environment. */
  blankResponse(response: TapedResponse, credentials: readonly string[] = []): TapedResponse {
    const sent = new SecretBlanker(credentials.flatMap((value) => secretsInVariable(CREDENTIAL_LABEL, value, false)));
    return blankResponseWith(sent, blankResponseWith(this, response));
  }

  /** A model that gave a secret away does so again in a replay, so that checks still catch it. */
  restoreResponse(response: TapedResponse): TapedResponse {
    if (!hasSecretPlaceholder(response)) return response;
    const restored = withStreamPartsResized(
      mapStrings(response, (text) => this.#restore(text)),
      response,
    );
    const { http } = response;
    if (!http || /^text\/plain/.test(http.headers["content-type"] ?? "")) return restored;
    const escapeForJson = (value: string): string => JSON.stringify(value).slice(1, -1);
    const chunks = mapStrings(http.chunks, (text) => this.#restore(text, escapeForJson));
    return { ...restored, http: { ...http, ...restored.http, chunks } };
  }

  #restore(text: string, encode: (value: string) => string = String): string {
    return text.replace(SECRET_PLACEHOLDER_PATTERN, (placeholder, label: string) =>
      encode(this.#seen.get(label) ?? this.#secrets.valueOf(label) ?? placeholder),
    );
  }
}

function blankResponseWith(secrets: Pick<SecretBlanker, "blank">, response: TapedResponse): TapedResponse {
  const { http } = response;
  if (http?.isBase64) return { ...secrets.blank({ ...response, http: undefined }), http };
  const chunks = http && blankJsonInChunks(http.chunks, (text, onBlank) => secrets.blank(text, onBlank));
  return withStreamPartsResized(
    secrets.blank(chunks ? { ...response, http: { ...http, chunks } } : response),
    response,
  );
}
