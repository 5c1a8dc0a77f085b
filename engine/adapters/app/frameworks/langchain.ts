/** LangGraph's graphs and LangChain's tools and models, through their public methods `invoke` and `stream`. */
import type { AsyncLocalStorage } from "node:async_hooks";
import { ClassifiedToolError, errorKindOf } from "../../../host/tool-error.ts";
import { type Json, jsonValueToText } from "../../../trace/json.ts";
import { wrapMethod } from "../../../world/replace.ts";
import type { PackageHook } from "./loaded-packages.ts";
import type { RequestOrigin } from "./origin.ts";
import { originStorage, readStoredOrigin } from "./origin-storage.ts";
import { noteToolCallNotRun, ToolRun } from "./tool-run.ts";

/** Where LangChain keeps the config of the running step, so that all its copies share it. */
const CONFIG_STORAGE_KEY = Symbol.for("ls:tracing_async_local_storage");
const CONFIG_KEY = Symbol.for("lc:child_config");

interface Config {
  metadata?: { langgraph_node?: string; langgraph_checkpoint_ns?: string; lc_agent_name?: string };
}

const UNNAMED_GRAPH = "LangGraph";
/** The nodes of the prebuilt agents, and the usual names of a graph's one model step. */
const GENERIC_NODE_PATTERN =
  /^(agent|tools?|(call_?)?(model|llm)(_?(request|call|node))?|generate_structured_response|__start__)$/i;
const MIDDLEWARE_NODE_PATTERN = /^(?:(.+)\.(?:before|after)_(?:model|agent)|(?:pre|post)_model_hook)$/;

function currentConfig(): Config | undefined {
  const storage: AsyncLocalStorage<{ extra?: { [CONFIG_KEY]?: Config } }> = Reflect.get(globalThis, CONFIG_STORAGE_KEY);
  return storage?.getStore()?.extra?.[CONFIG_KEY];
}

/** What a step's node adds to the origin of its graph. */
function originOfStep(graph: RequestOrigin, config: Config | undefined): RequestOrigin {
  const { langgraph_node: node, langgraph_checkpoint_ns: key } = config?.metadata ?? {};
  if (node === undefined || GENERIC_NODE_PATTERN.test(node)) return graph;
  const [middleware, name = node] = MIDDLEWARE_NODE_PATTERN.exec(node) ?? [];
  const within = graph.within ?? (middleware ? { key, owner: graph.agent, cause: "middleware" } : undefined);
  return { fallbackAgent: name, within };
}

const withoutGenericNodes = (nodes: string[]): string[] => nodes.filter((node) => !GENERIC_NODE_PATTERN.test(node));

/** For a graph that started before it was hooked, or is bundled. Its namespace is like `outer:id|inner:id`. */
export function readUnhookedGraphOrigin(): RequestOrigin | undefined {
  const { langgraph_checkpoint_ns: namespace, lc_agent_name: agent = [] } = currentConfig()?.metadata ?? {};
  const nodes = namespace?.split("|").map((step) => step.replace(/:.*/, ""));
  return nodes && { possibleAgents: withoutGenericNodes(nodes).concat(agent) };
}

export const LANGGRAPH_HOOK: PackageHook = {
  name: "@langchain/langgraph",
  entry: "dist/pregel/index",
  marker: CONFIG_STORAGE_KEY,
  install({ Pregel }: { Pregel: { prototype: object } }) {
    // `invoke` and `streamEvents` call it too.
    wrapMethod(Pregel.prototype, "stream", ({ name, nodes }: { name?: string; nodes: object }, [, config], proceed) => {
      const outer = readStoredOrigin() ?? {};
      // A graph with no name has that of the node which it is, or is called from. A tool passes on its caller's config.
      const step = originStorage.getStore()?.describe ? originOfStep(outer, config as Config) : outer;
      const graph = name && name !== UNNAMED_GRAPH ? { agent: name, within: step.within } : step;
      // The package's `web` entry keeps no config, so the running node is unknown.
      const describe = (): RequestOrigin =>
        CONFIG_STORAGE_KEY in globalThis
          ? originOfStep(graph, currentConfig())
          : { ...graph, possibleAgents: [...(graph.possibleAgents ?? []), ...withoutGenericNodes(Object.keys(nodes))] };
      return originStorage.run({ within: step.within, describe }, proceed);
    });
  },
};

interface Message {
  tool_call_id?: string;
  content?: Json;
  status?: string;
}

/** Middleware answers a call that it holds back with a message marked as an error. OpenAI's APIs drop the mark. */
export const LANGCHAIN_MODELS_HOOK: PackageHook = {
  name: "@langchain/core",
  entry: "dist/language_models/chat_models",
  install({ BaseChatModel }: { BaseChatModel: { prototype: object } }) {
    for (const method of ["invoke", "stream"]) {
      wrapMethod(BaseChatModel.prototype, method, (_model, [input], proceed) => {
        const messages: Message[] = [Object(input).messages ?? input].flat();
        for (const { status, tool_call_id: callId, content } of messages.map(Object)) {
          if (status === "error" && callId) noteToolCallNotRun(callId, jsonValueToText(content));
        }
        return proceed();
      });
    }
  },
};

interface ToolsExports {
  StructuredTool: { prototype: object };
  ToolInputParsingException: new () => Error;
}

interface ToolOutput extends Message {
  lg_name?: string;
  update?: { messages?: Message[] };
}

/** A tool gives a message, a `Command` that may hold one, or a plain value when it was given no call id. */
function reportOutput(run: ToolRun, output: ToolOutput | undefined, callId: string | undefined): void {
  const isCommand = output?.lg_name === "Command";
  const message = (isCommand ? [output.update?.messages].flat() : [output]).findLast(
    (each) => callId !== undefined && each?.tool_call_id === callId,
  );
  if (message?.status === "error") run.failedWith(jsonValueToText(message.content));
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
