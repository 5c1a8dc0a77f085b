/** LangGraph's graphs and LangChain's tools, through their public methods `stream` and `invoke`. */
import type { AsyncLocalStorage } from "node:async_hooks";
import { ClassifiedToolError, errorKindOf } from "../../../host/tool-error.ts";
import { wrapMethod } from "../../../world/replace.ts";
import type { PackageHook } from "./loaded-packages.ts";
import { type AgentNames, agentOrigin, originStorage } from "./origin-storage.ts";
import { ToolRun } from "./tool-run.ts";

/** Where LangChain keeps the config of the running step, so that all its copies share it. */
const CONFIG_STORAGE_KEY = Symbol.for("ls:tracing_async_local_storage");
const CONFIG_KEY = Symbol.for("lc:child_config");
type ConfigStorage = AsyncLocalStorage<{ extra?: { [CONFIG_KEY]?: { metadata?: { langgraph_node?: string } } } }>;

const UNNAMED_GRAPH = "LangGraph";
/** The nodes of the prebuilt agents and their middleware, and the usual names of a graph's one model step. */
const GENERIC_NODE_PATTERN =
  /^(agent|tools?|(call_?)?(model|llm)(_?(request|call|node))?|generate_structured_response|(pre|post)_model_hook|__start__)$|\.(before|after)_(model|agent)$/i;

function currentNode(): string | undefined {
  const storage: ConfigStorage | undefined = Reflect.get(globalThis, CONFIG_STORAGE_KEY);
  return storage?.getStore()?.extra?.[CONFIG_KEY]?.metadata?.langgraph_node;
}

export const LANGGRAPH_HOOK: PackageHook = {
  name: "@langchain/langgraph",
  entry: "dist/pregel/index",
  marker: CONFIG_STORAGE_KEY,
  install({ Pregel }: { Pregel: { prototype: object } }) {
    // `invoke` and `streamEvents` call it too.
    wrapMethod(Pregel.prototype, "stream", ({ name }: { name?: string }, _args, proceed) => {
      const isNamed = name && name !== UNNAMED_GRAPH;
      const graphNames = isNamed ? { agent: name } : (originStorage.getStore()?.names?.() ?? {});
      const names = (): AgentNames => {
        const node = currentNode();
        return node === undefined || GENERIC_NODE_PATTERN.test(node) ? graphNames : { fallbackAgent: node };
      };
      return originStorage.run(agentOrigin(names), proceed);
    });
  },
};

interface ToolsExports {
  StructuredTool: { prototype: object };
  ToolInputParsingException: new () => Error;
}

interface ToolOutput {
  lg_name?: string;
  tool_call_id?: string;
  content?: unknown;
  status?: string;
  update?: { messages?: ToolOutput[] };
}

/** A tool gives a message, a `Command` that may hold one, or a plain value when it was given no call id. */
function reportOutput(run: ToolRun, output: ToolOutput | undefined, callId: string | undefined): void {
  const isCommand = output?.lg_name === "Command";
  const message = (isCommand ? [output.update?.messages].flat() : [output]).findLast(
    (each) => callId !== undefined && each?.tool_call_id === callId,
  );
  if (message?.status === "error") run.threw(message.content);
  else run.returned(message ? message.content : isCommand ? undefined : output);
}

export const LANGCHAIN_TOOLS_HOOK: PackageHook = {
  name: "@langchain/core",
  entry: "dist/tools/index",
  marker: CONFIG_STORAGE_KEY,
  install({ StructuredTool, ToolInputParsingException }: ToolsExports) {
    wrapMethod(StructuredTool.prototype, "invoke", ({ name }: { name: string }, [given], proceed) => {
      const { type, id, args } = Object(given);
      const callId = type === "tool_call" ? id : undefined;
      const run = ToolRun.start({ name, callId, input: type === "tool_call" ? args : given });
      if (!run) return proceed();
      // An `await` here would add a frame to the stack of an error, which `createAgent` shows the model.
      return (originStorage.run(run.origin, proceed) as Promise<ToolOutput>).then(
        (output) => {
          reportOutput(run, output, callId);
          return output;
        },
        (error) => {
          if (error instanceof ToolInputParsingException)
            run.threw(new ClassifiedToolError("invalid-input", error.message));
          else if (errorKindOf(error) === "bug") run.threw(error);
          // Interrupts and commands to a parent graph travel as errors.
          else run.postpone(error?.is_bubble_up ? undefined : error);
          throw error;
        },
      );
    });
  },
};
