/** Placeholders for the credentials that LiveKit, its plugins and an app read, where those are not set. */
import { Plugin } from "@livekit/agents";
import {
  PLACEHOLDER_KEY,
  providePlaceholderKeys,
  providePlaceholderVariables,
} from "../../../input/placeholder-keys.ts";
import { currentJob, SIMULATED_SERVER_URL } from "./current-job.ts";

/** A worker does not start without these, so a job always has them. */
const SERVER_VARIABLES: ReadonlyMap<string, string> = new Map([
  ["LIVEKIT_URL", SIMULATED_SERVER_URL],
  ["LIVEKIT_API_KEY", PLACEHOLDER_KEY],
  ["LIVEKIT_API_SECRET", PLACEHOLDER_KEY],
]);
const CREDENTIAL_VARIABLE_PATTERN = /^(?!LIVEKIT_)([A-Z0-9]+)_(?:\w*API_(?:KEY|SECRET)|SPEECH_KEY|TOKEN)$/;
const LIVEKIT_PACKAGE_FILE_PATTERN = /node_modules[\\/]@livekit[\\/]/;

/** As `ELEVEN_API_KEY` is for @livekit/agents-plugin-elevenlabs. An app's key for anything else stays unset. */
const isVendorOfLoadedPlugin = (vendor: string): boolean =>
  Plugin.registeredPlugins.some((plugin) => plugin.package.includes(`plugin-${vendor.toLowerCase()}`));

const isInJob = (): boolean => currentJob() !== undefined;

/** A plugin may read its key as it is imported, which is before any job. */
function placeholderOf(name: string, readerFile: string): string | undefined {
  const vendor = CREDENTIAL_VARIABLE_PATTERN.exec(name)?.[1];
  const isForApp = isInJob() && (vendor === undefined || isVendorOfLoadedPlugin(vendor));
  if (!isForApp && !LIVEKIT_PACKAGE_FILE_PATTERN.test(readerFile)) return undefined;
  return SERVER_VARIABLES.get(name) ?? PLACEHOLDER_KEY;
}

/** It is called again for each job, since a test may have replaced `process.env`. */
export function provideLivekitPlaceholders(): void {
  providePlaceholderKeys(isInJob);
  providePlaceholderVariables({
    covers: (name) => SERVER_VARIABLES.has(name) || CREDENTIAL_VARIABLE_PATTERN.test(name),
    placeholderOf,
  });
}
