import { hookAiSdk } from "./ai-sdk.ts";
import { hookGoogleAuth } from "./google-auth.ts";
import { LANGCHAIN_MODELS_HOOK, LANGCHAIN_TOOLS_HOOK, LANGGRAPH_HOOK } from "./langchain.ts";
import { hookLoadedPackages, hookNewlyLoadedPackages } from "./loaded-packages.ts";
import { onFrameworkImport } from "./loading-signs.ts";
import { MASTRA_HOOK } from "./mastra.ts";
import { OPENAI_AGENTS_HOOK, OPENAI_TRACE_EXPORT_HOOK } from "./openai-agents.ts";
import { hookOpenTelemetry } from "./opentelemetry.ts";
import { TIKTOKEN_HOOK } from "./tiktoken.ts";

const PACKAGE_HOOKS = [
  LANGGRAPH_HOOK,
  LANGCHAIN_TOOLS_HOOK,
  LANGCHAIN_MODELS_HOOK,
  TIKTOKEN_HOOK,
  MASTRA_HOOK,
  OPENAI_AGENTS_HOOK,
  OPENAI_TRACE_EXPORT_HOOK,
];
const LANGSMITH_TRACING_VARIABLES = [
  "LANGSMITH_TRACING",
  "LANGSMITH_TRACING_V2",
  "LANGCHAIN_TRACING",
  "LANGCHAIN_TRACING_V2",
];

/** For the whole process, since an exporter sends its batch whenever it likes. */
function disableFrameworkTelemetry(): void {
  for (const name of LANGSMITH_TRACING_VARIABLES) delete process.env[name];
  process.env.MASTRA_TELEMETRY_DISABLED ??= "1";
}

let isWatchingImports = false;

/** Hooks the frameworks that have loaded since the last call, and from now on each that is imported. */
export function hookFrameworks(): void {
  if (!isWatchingImports) {
    isWatchingImports = true;
    onFrameworkImport(
      PACKAGE_HOOKS.map(({ name }) => name),
      () => {
        hookLoadedPackages(PACKAGE_HOOKS);
        hookFrameworks();
      },
    );
  }
  disableFrameworkTelemetry();
  hookAiSdk();
  hookGoogleAuth();
  hookOpenTelemetry();
  hookNewlyLoadedPackages(PACKAGE_HOOKS);
}
