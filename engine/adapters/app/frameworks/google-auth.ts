/**
 * Google's client looks for cloud credentials if it was constructed with no key, as it is when an app loads before
 * Offbook. Its requests to the Gemini API get the placeholder instead.
 */
import { createRequire } from "node:module";
import { providerApiAt } from "../../../formats/apis.ts";
import { PLACEHOLDER_KEY } from "../../../input/placeholder-keys.ts";
import { wrapMethod } from "../../../world/replace.ts";
import { conversationStorage } from "../current-conversation.ts";

const GOOGLE_AUTH_FILE_PATTERN = /[\\/]google-auth-library[\\/]build[\\/]src[\\/]auth[\\/]googleauth\.js$/;

const { cache: commonJsModules } = createRequire(import.meta.url);
const hookedFiles = new Set<string>();

/** Vertex AI has the same methods under `publishers`, and takes no key in place of credentials. */
function isGeminiApiUrl(given: unknown): boolean {
  if (!URL.canParse(String(given))) return false;
  const url = new URL(String(given));
  if (url.hostname === "generativelanguage.googleapis.com") return true;
  return providerApiAt(url) !== undefined && /\/v1\w*\/models\//.test(url.pathname);
}

export function hookGoogleAuth(): void {
  for (const file of Object.keys(commonJsModules)) {
    const prototype = file.endsWith("googleauth.js") && commonJsModules[file]?.exports.GoogleAuth?.prototype;
    if (!prototype || hookedFiles.has(file) || !GOOGLE_AUTH_FILE_PATTERN.test(file)) continue;
    hookedFiles.add(file);
    wrapMethod(prototype, "getRequestHeaders", (_auth, [url], proceed) =>
      conversationStorage.getStore() && isGeminiApiUrl(url)
        ? Promise.resolve(new Headers({ "x-goog-api-key": PLACEHOLDER_KEY }))
        : proceed(),
    );
  }
}
