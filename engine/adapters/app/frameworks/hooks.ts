import { hookAiSdk } from "./ai-sdk.ts";
import { hookGoogleAuth } from "./google-auth.ts";
import { LANGCHAIN_MODELS_HOOK, LANGCHAIN_TOOLS_HOOK, LANGGRAPH_HOOK } from "./langchain.ts";
import { hookLoadedPackages } from "./loaded-packages.ts";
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
const LANGSMITH_SWITCHES = ["LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING", "LANGCHAIN_TRACING_V2"];

/** For the whole process, since an exporter sends its batch whenever it likes. */
function disableFrameworkTelemetry(): void {
  for (const name of LANGSMITH_SWITCHES) delete process.env[name];
  process.env.MASTRA_TELEMETRY_DISABLED ??= "1";
}

/** OpenAI Agents adds an exit listener as it loads. So an `import()` of it is hooked before the importer goes on. */
function hookAfterExitListener(event: string | symbol): void {
  if (event === "beforeExit") void Promise.resolve().then(hookFrameworks);
}

/** Hooks the frameworks that have loaded since the last call. */
export function hookFrameworks(): void {
  if (process.listenerCount("newListener", hookAfterExitListener) === 0)
    process.on("newListener", hookAfterExitListener);
  disableFrameworkTelemetry();
  hookAiSdk();
  hookGoogleAuth();
  hookOpenTelemetry();
  hookLoadedPackages(PACKAGE_HOOKS);
}
