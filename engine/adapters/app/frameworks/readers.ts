import { readUnhookedGraphOrigin } from "./langchain.ts";
import { readSdkRunOrigin } from "./openai-agents-run.ts";
import { readSpanOrigin } from "./opentelemetry.ts";
import type { OriginReader, RequestOrigin } from "./origin.ts";
import { readStoredOrigin } from "./origin-storage.ts";

/** The first that knows a request is believed. */
const ORIGIN_READERS: readonly OriginReader[] = [
  readSdkRunOrigin,
  readSpanOrigin,
  readStoredOrigin,
  readUnhookedGraphOrigin,
];

/** What the app's framework tells of the request that is being made. */
export function currentRequestOrigin(): RequestOrigin {
  for (const read of ORIGIN_READERS) {
    const origin = read();
    if (origin) return origin;
  }
  return {};
}
