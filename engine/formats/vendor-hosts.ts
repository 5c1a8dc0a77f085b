const VENDOR_HOST_PATTERN =
  /^(api\.(openai\.com|anthropic\.com|mistral\.ai|groq\.com|deepseek\.com|x\.ai|together\.(xyz|ai)|cohere\.(com|ai)|voyageai\.com)|\w+\.api\.openai\.com|openrouter\.ai|agent-gateway\.livekit\.cloud|[\w-]+\.openai\.azure\.com|(generativelanguage|([\w-]+-)?aiplatform)\.googleapis\.com)$/;

/** Whether the host is a model vendor's own. Each of them needs a key. */
export const isVendorHost = ({ hostname }: URL): boolean => VENDOR_HOST_PATTERN.test(hostname);

/** The method of LiveKit's server API at this URL, on any host, such as "RoomService.DeleteRoom". */
export const livekitServerMethodAt = ({ pathname }: URL): string | undefined =>
  /\/twirp\/livekit\.(\w+)\/(\w+)$/.exec(pathname)?.slice(1).join(".");
