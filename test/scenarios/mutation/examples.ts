/**
 * Evaluates scenarios/examples afresh for each mutant. The files are as they ship: the functions and classes that they
 * define their agents with are wrapped, so the frameworks are given the broken definitions themselves.
 */

import assert from "node:assert";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import * as aiSdkOpenai from "@ai-sdk/openai";
import * as langchainTools from "@langchain/core/tools";
import * as langgraph from "@langchain/langgraph";
import * as langgraphPrebuilt from "@langchain/langgraph/prebuilt";
import * as langchainOpenai from "@langchain/openai";
import * as livekitAgents from "@livekit/agents";
import * as openai from "@openai/agents";
import * as aiSdk from "ai";
import { buildSync } from "esbuild";
import * as offbook from "offbook";
import { livekit } from "offbook/livekit";
import { openaiAgents } from "offbook/openai-agents";
import * as zod from "zod";
import { readScenarioFile } from "../../../runner/load/load-suite.ts";
import { ROOT } from "../../support/project.ts";
import { CRASH, DECOY, renamed } from "./mutants.ts";

const FOLDER = join(ROOT, "scenarios/examples");
/** The endpointing sweep has no tool or transition to break, and a mutant of the real model's example has no tape. */
const files = readdirSync(FOLDER, { recursive: true }).filter(
  (file) => file.includes(".scenario.") && !/^(endpointing|real-model)/.test(file),
);
const modules = files.filter((file) => file.endsWith(".ts"));
const dataFiles = await Promise.all(
  files.filter((file) => !modules.includes(file)).map((file) => readScenarioFile(join(FOLDER, file))),
);

const [{ text: bundle }] = buildSync({
  stdin: {
    contents: `module.exports = [${modules.map((file) => `require(${JSON.stringify(`./${file}`)}).default`)}].flat();`,
    resolveDir: FOLDER,
  },
  bundle: true,
  write: false,
  platform: "node",
  packages: "external",
  tsconfigRaw: {},
}).outputFiles;
const evaluate = new Function("require", "module", bundle);

/** The tools that the examples define. LiveKit's are known once a run has constructed their agents. */
export const ownTools = new Set();

const crash = () => {
  throw new TypeError(CRASH);
};

/** Every example with `mutant` in place, and the adapter of each. */
export function loadExamples(mutant = {}) {
  const made = { agents: new Map(), adapters: new Map() };
  const marked =
    (name, make) =>
    (...args) => {
      const adapter = make(...args);
      made.adapters.set(adapter, name);
      return adapter;
    };
  const packages = {
    "node:assert": assert,
    zod,
    offbook: { ...mutatedOffbook(mutant, made), app: marked("app", offbook.app) },
    ai: mutatedAiSdk(mutant),
    "@ai-sdk/openai": aiSdkOpenai,
    ...mutatedLanggraphPackages(mutant),
    "@livekit/agents": mutatedLivekit(mutant),
    "@openai/agents": mutatedOpenai(mutant),
    "offbook/livekit": { livekit: marked("LiveKit", (create) => livekit(withoutFixedWords(create, mutant))) },
    "offbook/openai-agents": { openaiAgents: marked("OpenAI Agents", openaiAgents) },
  };
  const module = { exports: [] };
  evaluate((name) => packages[name], module);
  // A data file names its agents by file, and its steps are not at hand, so both are swapped after it is read.
  const fromData = dataFiles.flatMap(({ scenarios }) =>
    scenarios.map((each) => ({ ...each, agent: made.agents.get(each.agent.name) })),
  );
  const scenarios = [...module.exports, ...fromData].map((each) =>
    offbook.scenario({
      ...withSilencedModel(each, mutant),
      variants: each.variants && mapValues(each.variants, (variant) => withSilencedModel(variant, mutant)),
      // A tool that a framework supplies has no definition to break.
      tools:
        mutant.kind === "crash" && !ownTools.has(mutant.tool) && made.adapters.get(each.agent) !== "app"
          ? { [mutant.tool]: crash }
          : each.tools,
    }),
  );
  return { scenarios, adapterOf: ({ agent }) => made.adapters.get(agent) ?? "built-in" };
}

const mapValues = (object, map) => Object.fromEntries(Object.entries(object).map(([key, value]) => [key, map(value)]));

function withSilencedModel(setup, { kind, text }) {
  const { model } = setup;
  if (kind !== "silence" || !model) return setup;
  const open = (scope) => {
    const responder = model.open(scope);
    const respond = async (request) => {
      const response = await responder.respond(request);
      return response.text === text ? { ...response, text: "" } : response;
    };
    return Object.assign(Object.create(responder), { respond });
  };
  return { ...setup, model: { ...model, open } };
}

/** Tools by name, with the mutant's deleted, renamed, or replaced by what `broken` makes of it. */
function mutateTools(tools, { kind, tool: target }, broken) {
  const entries = Object.entries(tools ?? {}).flatMap(([name, tool]) => {
    ownTools.add(name);
    if (name !== target) return [[name, tool]];
    return { delete: [], rename: [[renamed(name), tool]], crash: [[name, broken(tool)]] }[kind];
  });
  return Object.fromEntries(entries);
}

/** The decoy has the real receiver's tools and lines, so that only the route differs. */
function mutatedOffbook(mutant, made) {
  const { kind, from, to, text, requestsBefore } = mutant;
  let decoy;
  const decoyFor = (target) => {
    if (kind !== "reroute" || target?.name !== to) return target;
    decoy ??= { ...target, name: DECOY };
    return decoy;
  };
  const context = (ctx) =>
    Object.create(ctx, {
      state: { value: ctx.state },
      handoff: { value: (target) => ctx.handoff(decoyFor(target)) },
      say: { value: async (words) => (words === text ? undefined : ctx.say(words)) },
    });
  const define = (make) => (options) => {
    const { name, tools, onEnter } = options;
    const defined = make({
      ...options,
      tools: mutateTools(tools, mutant, ({ description, input }) => offbook.tool({ description, input, run: crash })),
      onEnter: onEnter && ((ctx) => onEnter(context(ctx))),
    });
    made.agents.set(name, defined);
    return defined;
  };
  return {
    ...offbook,
    agent: define(offbook.agent),
    task: define(offbook.task),
    tool: (options) => offbook.tool({ ...options, run: (input, ctx) => options.run(input, context(ctx)) }),
    harness(options) {
      if (kind !== "reroute") return offbook.harness(options);
      const given = options.stages.map((stage) => (stage.agent ? stage : { agent: stage }));
      const stages = given.flatMap(({ agent, next }, index) => {
        const successor = (ctx) => next?.(ctx) ?? given[index + 1]?.agent ?? "done";
        const stage = { agent, next: agent.name === from ? (ctx) => decoyFor(successor(ctx)) : successor };
        return agent.name === to ? [stage, { ...stage, agent: decoyFor(agent) }] : stage;
      });
      return offbook.harness({ ...options, stages });
    },
    scriptedModel(steps, options) {
      // A streamed reply has been heard by the time that its response could be emptied.
      if (kind === "silence" && options?.tokensPerSecond) {
        const silenced = mapValues(steps, (script) => script.map((step) => (step === text ? "" : step)));
        return offbook.scriptedModel(silenced, options);
      }
      if (kind !== "reroute" || !steps[to]) return offbook.scriptedModel(steps, options);
      const reroute = (step) =>
        step.input?.to_agent === to ? { ...step, input: { ...step.input, to_agent: DECOY } } : step;
      const split = { [to]: steps[to].slice(0, requestsBefore), [DECOY]: steps[to].slice(requestsBefore) };
      return offbook.scriptedModel({ ...steps, [from]: steps[from]?.map(reroute) ?? [], ...split }, options);
    },
  };
}

function mutatedLivekit(mutant) {
  const { llm, voice } = livekitAgents;
  const withMutatedTools = (Base) =>
    class extends Base {
      constructor(options) {
        super({ ...options, tools: mutateTools(options.tools, mutant, (tool) => ({ ...tool, execute: crash })) });
      }
    };
  class Decoy extends voice.Agent {
    async onEnter() {
      this.session.generateReply();
    }
  }
  const handoff = ({ agent, ...rest }) => {
    const { instructions, chatCtx } = agent;
    const decoy =
      mutant.kind === "reroute" && agent.id === mutant.to && new Decoy({ id: DECOY, instructions, chatCtx });
    return llm.handoff({ ...rest, agent: decoy || agent });
  };
  return {
    ...livekitAgents,
    llm: { ...llm, handoff },
    voice: { ...voice, Agent: withMutatedTools(voice.Agent), AgentTask: withMutatedTools(voice.AgentTask) },
  };
}

const withoutFixedWords =
  (create, { text }) =>
  (session) => {
    const say = session.say.bind(session);
    session.say = (words, ...rest) => (words === text ? undefined : say(words, ...rest));
    return create(session);
  };

function mutatedOpenai(mutant) {
  const { kind, tool: target, to } = mutant;
  const crashes = (name) => kind === "crash" && name === target;
  const mutateList = (list, key) => {
    const byName = Object.fromEntries(list.map((tool) => [tool[key], tool]));
    return Object.entries(mutateTools(byName, mutant, (tool) => tool)).map(([name, tool]) =>
      Object.assign(tool, { [key]: name }),
    );
  };
  const handoffTo = (agent) => {
    const { toolName } = openai.handoff(agent);
    const receiver = kind === "reroute" && agent.name === to ? agent.clone({ name: DECOY }) : agent;
    const failing = crashes(toolName) && { onHandoff: crash, inputType: zod.object({}) };
    return openai.handoff(receiver, { toolNameOverride: toolName, ...failing });
  };
  class Agent extends openai.Agent {
    constructor({ tools = [], handoffs = [], ...options }) {
      super({
        ...options,
        tools: mutateList(tools, "name"),
        handoffs: mutateList(handoffs.map(handoffTo), "toolName"),
      });
    }

    asTool(options) {
      return super.asTool({ ...options, ...(crashes(options.toolName) && { customOutputExtractor: crash }) });
    }
  }
  const tool = (options) => openai.tool({ ...options, ...(crashes(options.name) && { execute: crash }) });
  return { ...openai, Agent, tool };
}

function mutatedAiSdk(mutant) {
  class ToolLoopAgent extends aiSdk.ToolLoopAgent {
    constructor(options) {
      super({ ...options, tools: mutateTools(options.tools, mutant, (tool) => ({ ...tool, execute: crash })) });
    }
  }
  return { ...aiSdk, ToolLoopAgent };
}

/** The decoy is a copy of the receiver's node, to which every edge leads instead. */
function mutatedLanggraphPackages(mutant) {
  const { kind, tool: target, to } = mutant;
  const tool = (run, options) => {
    ownTools.add(options.name);
    if (options.name !== target) return langchainTools.tool(run, options);
    const name = kind === "rename" ? renamed(target) : target;
    return langchainTools.tool(kind === "crash" ? crash : run, { ...options, name });
  };
  const undeleted = (tools) => tools.filter(({ name }) => kind !== "delete" || name !== target);
  class ChatOpenAI extends langchainOpenai.ChatOpenAI {
    bindTools(tools) {
      return super.bindTools(undeleted(tools));
    }
  }
  class ToolNode extends langgraphPrebuilt.ToolNode {
    constructor(tools) {
      super(undeleted(tools));
    }
  }
  const rerouted = (node) => (kind === "reroute" && node === to ? DECOY : node);
  class StateGraph extends langgraph.StateGraph {
    addNode(name, run) {
      return super.addNode(rerouted(name), run);
    }

    addConditionalEdges(from, choose) {
      return super.addConditionalEdges(rerouted(from), (state) => rerouted(choose(state)));
    }
  }
  return {
    "@langchain/core/tools": { tool },
    "@langchain/langgraph": { ...langgraph, StateGraph },
    "@langchain/langgraph/prebuilt": { ...langgraphPrebuilt, ToolNode },
    "@langchain/openai": { ChatOpenAI },
  };
}
