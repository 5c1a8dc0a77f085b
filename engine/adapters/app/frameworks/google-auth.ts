/**
 * Google's client looks for cloud credentials if it was constructed with no key, as it is when an app loads before
 * Offbook. Its requests to the Gemini API get the placeholder instead.
 */
import { providerApiAt } from "../../../formats/apis.ts";
import { PLACEHOLDER_KEY } from "../../../input/placeholder-keys.ts";
import { commonJsExportsFinder } from "../../../world/commonjs-files.ts";
import { wrapMethod } from "../../../world/replace.ts";
import { conversationStorage } from "../current-conversation.ts";

const GOOGLE_AUTH_FILE_PATTERN = /[\\/]google-auth-library[\\/]build[\\/]src[\\/]auth[\\/]googleauth\.js$/;

const loadedGoogleAuthExports = commonJsExportsFinder(GOOGLE_AUTH_FILE_PATTERN);
const hookedPrototypes = new WeakSet<object>();

/** Vertex AI has the same methods under `publishers`, and takes no key in place of credentials. */
function isGeminiApiUrl(given: unknown): boolean {
  if (!URL.canParse(String(given))) return false;
  const url = new URL(String(given));
  if (url.hostname === "generativelanguage.googleapis.com") return true;
  return providerApiAt(url) !== undefined && /\/v1\w*\/models\//.test(url.pathname);
}

export function hookGoogleAuth(): void {
  for (const exports of loadedGoogleAuthExports()) {
    const prototype = Object(exports).GoogleAuth?.prototype;
    if (!prototype || hookedPrototypes.has(prototype)) continue;
    hookedPrototypes.add(prototype);
    wrapMethod(prototype, "getRequestHeaders", (_auth, [url], proceed) =>
      conversationStorage.getStore() && isGeminiApiUrl(url)
        ? Promise.resolve(new Headers({ "x-goog-api-key": PLACEHOLDER_KEY }))
        : proceed(),
    );
  }
}
