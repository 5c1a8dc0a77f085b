/** Says that an app has no key of its own, where a provider needs one. A local server may take any key. */
import { isVendorHost } from "../../formats/vendor-hosts.ts";
import { PLACEHOLDER_KEY, PLACEHOLDERS_ENV_VAR } from "../../input/placeholder-keys.ts";

const SET_KEY_ADVICE =
  "Set the key's variable, such as OPENAI_API_KEY. If the app chooses its provider by which keys are set, " +
  `list the one that it should find in ${PLACEHOLDERS_ENV_VAR}.`;
const SET_LIVEKIT_KEY_ADVICE = "Set LIVEKIT_API_KEY and LIVEKIT_API_SECRET.";

/** LiveKit sends a JWT that names its key as the issuer. */
const isLivekitPlaceholder = (credential: string): boolean =>
  Buffer.from(credential.split(".")[1] ?? "", "base64url").includes(`"iss":"${PLACEHOLDER_KEY}"`);

const isPlaceholder = (credential: string): boolean =>
  credential === PLACEHOLDER_KEY || isLivekitPlaceholder(credential);

/** Without `status`, which is that of the provider's response, it judges a request that is yet to be sent. */
export function missingKeyProblem(url: URL, credentials: readonly string[], status?: number): string | undefined {
  if (!credentials.some(isPlaceholder)) return undefined;
  const problem = `The app has no API key for ${url.host}`;
  const advice = credentials.some(isLivekitPlaceholder) ? SET_LIVEKIT_KEY_ADVICE : SET_KEY_ADVICE;
  if (status === 401 || status === 403)
    return `${problem}: it sent Offbook's placeholder, and got HTTP ${status}. ${advice}`;
  const isFutile = status === undefined && isVendorHost(url) && credentials.every(isPlaceholder);
  return isFutile ? `${problem}, so Offbook did not send its request. ${advice}` : undefined;
}
