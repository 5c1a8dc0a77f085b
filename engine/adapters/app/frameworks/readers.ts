import type { OriginReader, RequestOrigin } from "./origin.ts";

/** The first that knows a request is believed. */
const ORIGIN_READERS: readonly OriginReader[] = [];

/** What the app's framework tells of the request that is being made. */
export function currentRequestOrigin(): RequestOrigin {
  for (const read of ORIGIN_READERS) {
    const origin = read();
    if (origin) return origin;
  }
  return {};
}
