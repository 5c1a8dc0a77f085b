import { dirname } from "node:path";
import { createEntryFileAdapter, type LivekitAppOptions } from "../../engine/adapters/livekit/entry-adapter.ts";
import type { Adapter } from "../../engine/host/adapter.ts";
import { filesOnCallStack } from "../../engine/input/call-stack.ts";
import { InputError } from "../../engine/input/errors.ts";
import { registerEntryFile } from "../load/app-entry-files.ts";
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
  if (!(file instanceof URL) && (typeof file !== "string" || file === ""))
    throw new InputError('livekitApp() takes the path or the URL of an entry file: livekitApp("../src/main.ts").');
  const caller = filesOnCallStack(livekitApp).find((each) => isUsersFile(each) && !each.startsWith("node:"));
  return createEntryFileAdapter(registerEntryFile(file, caller && dirname(caller)), options, importAppAfresh);
}
