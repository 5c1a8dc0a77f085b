const VENDOR_HOST_PATTERN =
  /^(api\.(openai\.com|anthropic\.com|mistral\.ai|groq\.com|deepseek\.com|x\.ai|together\.(xyz|ai)|cohere\.(com|ai)|voyageai\.com)|\w+\.api\.openai\.com|openrouter\.ai|[\w-]+\.openai\.azure\.com|(generativelanguage|([\w-]+-)?aiplatform)\.googleapis\.com)$/;

/** Whether the host is a model vendor's own. Each of them needs a key. */
export const isVendorHost = ({ hostname }: URL): boolean => VENDOR_HOST_PATTERN.test(hostname);
