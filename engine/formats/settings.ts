/** Takes from a request's body what shapes the answer, and nothing that may be a credential. */
import type { ModelSettings } from "../trace/events.ts";
import type { Json } from "../trace/json.ts";
import { isJsonObject, type JsonObject } from "./request-rules.ts";

const CREDENTIAL_KEY_PATTERN =
  /(keys?|key_?id|token|secrets?|password|auth|authorization|authentication|credentials?|headers|cookies?|connection_?string|auth_?config|signature)$/i;
/** The property names in a schema are the app's own, and hold no values. */
const SCHEMA_KEY_PATTERN = /schema$/i;
const URL_PATTERN = /^[a-z][a-z\d+.-]*:\/\//i;

/** The fields of `body` that are not in `omitted`, and then `added`, whose empty lists are left out. */
export function settingsOf(body: Json, omitted: ReadonlySet<string>, added: JsonObject): ModelSettings {
  const entries = [
    ...Object.entries(added).filter(([, value]) => !Array.isArray(value) || value.length > 0),
    ...Object.entries(body as JsonObject).filter(([key]) => !omitted.has(key)),
  ];
  return withoutCredentialEntries(entries.filter(([, value]) => value != null));
}

const withoutCredentialEntries = (entries: [string, Json | undefined][]): JsonObject =>
  Object.fromEntries(
    entries
      .filter(([key]) => !CREDENTIAL_KEY_PATTERN.test(key))
      .map(([key, value]) => [key, SCHEMA_KEY_PATTERN.test(key) ? value : withoutCredentials(value ?? null)]),
  );

function withoutCredentials(value: Json): Json {
  if (Array.isArray(value)) return value.map(withoutCredentials);
  if (isJsonObject(value)) return withoutCredentialEntries(Object.entries(value));
  // The URL of a remote MCP server may hold its key in any part but the host.
  if (typeof value !== "string" || !URL_PATTERN.test(value) || !URL.canParse(value)) return value;
  const { protocol, host } = new URL(value);
  return `${protocol}//${host}`;
}
