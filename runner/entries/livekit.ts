import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { createEntryFileAdapter, type LivekitAppOptions } from "../../engine/adapters/livekit/entry-adapter.ts";
import type { Adapter } from "../../engine/host/adapter.ts";
import { filesOnCallStack } from "../../engine/input/placeholder-keys.ts";
import { importAppAfresh } from "../load/modules/import-module.ts";
import { isUsersFile } from "../load/modules/source-file.ts";

export { livekit } from "../../engine/adapters/livekit/adapter.ts";
export type { LivekitOptions } from "../../engine/adapters/livekit/agent-program.ts";
export type { LivekitAppOptions };

/**
 * Runs a LiveKit app from its entry file, as a scenario's `agent`. `file` is a URL, or a path from the file that calls
 * this, of a module whose default export is `defineAgent(...)`.
 */
export function livekitApp(file: string | URL, options: LivekitAppOptions = {}): Adapter {
  const caller = filesOnCallStack().find(
    (each) => isUsersFile(each) && !each.startsWith("node:") && each !== fileURLToPath(import.meta.url),
  );
  return createEntryFileAdapter(file, options, importAppAfresh, caller && dirname(caller));
}
