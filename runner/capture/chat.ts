import { basename } from "node:path";
import { clearLine, createInterface, cursorTo } from "node:readline";
import { standInMiddleware } from "../../engine/host/stand-in.ts";
import { errorMessageOf, InputError } from "../../engine/input/errors.ts";
import { withVariant } from "../../engine/scenario/scenario.ts";
import { runOutsideWorld } from "../../engine/world/world.ts";
import { colourText } from "../../reports/terminal/text.ts";
import { shellQuote, toSingleLine } from "../../reports/text.ts";
import { loadWithNetworkGuard } from "../../simulators/http/guarded-load.ts";
import { mswHandlerMiddleware } from "../../simulators/http/handlers.ts";
import { serveSessionRequests } from "../../simulators/http/intercept.ts";
import { readConfigAllowHosts } from "../run/config.ts";
import { type AgentFlags, type ChatSetup, loadChatSetup, scenarioFolderOf } from "./chat-agents.ts";
import { ChatSession, type ChatSessionOptions } from "./chat-session.ts";
import {
  pathFromScenarioFile,
  relativeCodeReference,
  type ScenarioData,
  splitIntoYamlFiles,
  withoutScenarioSuffix,
  withScenarioSuffix,
} from "./scenario-file.ts";
import { refuseExistingFile, writeNewFiles } from "./write-new.ts";

export interface ChatFlags extends AgentFlags {
  save?: string;
}

const CHAT_HELP_TEXT =
  "/save FILE writes the talk so far as a scenario, /press KEYS uses the keypad, /quit or Ctrl-D hangs up.";

/** Talks on standard input and output until one side hangs up. It gives false if the agents ended on an error, or a host was refused. */
export async function chat(agent: string, flags: ChatFlags): Promise<boolean> {
  if (flags.save) refuseExistingFile(withScenarioSuffix(flags.save));
  let wasRefused = false;
  const setup = await loadWithNetworkGuard({
    configHosts: readConfigAllowHosts(),
    load: () => loadChatSetup(agent, flags),
    hostsOf: ({ source }) => source?.scenario.allowHosts ?? [],
    onRefusal(message) {
      wasRefused = true;
      console.error(toSingleLine(message));
    },
  });
  // In a chat the tools have the real network, as in any session. Module-level code does not.
  return (await runOutsideWorld(() => talkInTerminal(setup, agent, flags))) && !wasRefused;
}

async function sessionOptionsOf(setup: ChatSetup, flags: ChatFlags): Promise<ChatSessionOptions> {
  const { tools = {}, http = [], source: _, ...options } = setup;
  const state = await (async () => setup.state?.())().catch((error: unknown) => {
    throw new InputError(`The chat's state threw: ${errorMessageOf(error)}`);
  });
  return {
    ...options,
    state: () => state,
    prepareScope(scope) {
      scope.scenarioFolder = scenarioFolderOf(setup, flags.save);
      const handlers = http.length > 0 ? [serveSessionRequests(mswHandlerMiddleware(http, scope))] : [];
      scope.middleware = [...handlers, ...standInMiddleware(tools, scope)];
    },
  };
}

async function talkInTerminal(setup: ChatSetup, agent: string, flags: ChatFlags): Promise<boolean> {
  const options = await sessionOptionsOf(setup, flags);
  const { stdin: input, stdout: output } = process;
  const terminal = Boolean(input.isTTY && output.isTTY);
  const reader = createInterface({ input, output: terminal ? output : undefined, crlfDelay: Number.POSITIVE_INFINITY });
  const lines = reader[Symbol.asyncIterator]();
  let prompting = false;
  const prompt = (): void => {
    reader.setPrompt(colourText("cyan", `${toSingleLine(talk.stack)} › `));
    if (prompting) reader.prompt(true);
  };
  const print = (printed: string[]): void => {
    if (terminal) {
      clearLine(output, 0);
      cursorTo(output, 0);
    }
    console.log(printed.join("\n"));
    if (prompting) prompt();
  };
  if (terminal) console.log(colourText("dim", CHAT_HELP_TEXT));
  const talk = new ChatSession(options, print, !terminal);
  const save = (path: string): void => {
    const file = withScenarioSuffix(path);
    const name = basename(withoutScenarioSuffix(file));
    writeNewFiles(
      splitIntoYamlFiles(file, [{ name, ...setupFieldsToSave(file, setup, agent, flags), ...talk.scenario() }]),
    );
    console.log(`Saved. To run it: offbook run ${shellQuote(file)}`);
  };
  const hangUp = (): void => void talk.session.hangUp();
  reader.on("SIGINT", hangUp);
  process.once("SIGINT", hangUp);

  const handleInput = async (line: string): Promise<void> => {
    const [, command, argument = ""] = /^\/([a-z]+)(?:\s+(.*))?$/.exec(line) ?? [];
    if (command === undefined) await talk.send({ say: line });
    else if (command === "quit") hangUp();
    else if (command === "press" && /^[0-9*#A-D]+$/.test(argument)) await talk.send({ press: argument });
    else if (command === "save" && argument) save(argument);
    else throw new InputError(CHAT_HELP_TEXT);
  };

  let mistake: InputError | undefined;
  await talk.settled();
  while (!talk.ended && !mistake) {
    prompting = terminal;
    prompt();
    const next = await Promise.race([lines.next(), talk.session.done.then(() => undefined)]);
    prompting = false;
    if (!next || next.done) break;
    const line = next.value.trim();
    try {
      if (line !== "") await handleInput(line);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      // A bad command must not lose the chat. At a keyboard the user can retype it; in a pipe the chat ends and is
      // saved.
      if (terminal) console.log(toSingleLine(error.message));
      else mistake = error;
    }
  }
  reader.close();
  await talk.session.hangUp();
  await talk.settled();
  if (flags.save) save(flags.save);
  if (mistake) throw mistake;
  return talk.ended !== "failure";
}

/** The keys by which the scenario in `file` names what took part in the chat. */
function setupFieldsToSave(file: string, { source }: ChatSetup, agent: string, flags: ChatFlags): ScenarioData {
  const { agents, harness, state } = flags;
  const refer = (reference: string): string => relativeCodeReference(file, reference);
  const flagged = { agents: agents?.map(refer), harness: harness && refer(harness), state: state && refer(state) };
  if (!source) return { agent: refer(agent), ...flagged };
  const { scenario, variant } = source;
  // A scenario cannot be based on one that has a base itself.
  const basis = scenario.basedOn?.file ? scenario.basedOn : { file: source.file, scenario: scenario.name, variant };
  return {
    basedOn: {
      file: pathFromScenarioFile(file, basis.file as string),
      scenario: basis.scenario,
      variant: basis.variant as string,
      keysOnly: true,
    },
    ...flagged,
    // The saved script answers every agent.
    models: withVariant(scenario, variant).models && {},
  };
}
