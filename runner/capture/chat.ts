import { basename } from "node:path";
import { clearLine, createInterface, cursorTo } from "node:readline";
import { InputError } from "../../engine/input/errors.ts";
import type { SessionOptions } from "../../engine/scenario/session.ts";
import { runOutsideWorld } from "../../engine/world/world.ts";
import { colourText } from "../../reports/terminal/text.ts";
import { shellQuote, toSingleLine } from "../../reports/text.ts";
import { loadWithNetworkGuard } from "../../simulators/http/guarded-load.ts";
import { readConfigAllowHosts } from "../run/config.ts";
import { type AgentFlags, loadChatAgents } from "./chat-agents.ts";
import { ChatSession } from "./chat-session.ts";
import {
  relativeCodeReference,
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
    load: () => loadChatAgents(agent, flags),
    hostsOf: () => [],
    onRefusal(message) {
      wasRefused = true;
      console.error(toSingleLine(message));
    },
  });
  // In a chat the tools have the real network, as in any session. Module-level code does not.
  return (await runOutsideWorld(() => talkInTerminal(setup, agent, flags))) && !wasRefused;
}

async function talkInTerminal(setup: SessionOptions<unknown>, agent: string, flags: ChatFlags): Promise<boolean> {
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
  const talk = new ChatSession(setup, print, !terminal);
  const hangUp = (): void => void talk.session.hangUp();
  reader.on("SIGINT", hangUp);
  process.once("SIGINT", hangUp);

  const handleInput = async (line: string): Promise<void> => {
    const [, command, argument = ""] = /^\/([a-z]+)(?:\s+(.*))?$/.exec(line) ?? [];
    if (command === undefined) await talk.send({ say: line });
    else if (command === "quit") hangUp();
    else if (command === "press" && /^[0-9*#A-D]+$/.test(argument)) await talk.send({ press: argument });
    else if (command === "save" && argument) saveChatAsScenario(talk, agent, flags, argument);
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
  if (flags.save) saveChatAsScenario(talk, agent, flags, flags.save);
  if (mistake) throw mistake;
  return talk.ended !== "failure";
}

function saveChatAsScenario(
  talk: ChatSession,
  agent: string,
  { agents, harness, state }: AgentFlags,
  path: string,
): void {
  const file = withScenarioSuffix(path);
  const refer = (reference: string): string => relativeCodeReference(file, reference);
  const setup = {
    agent: refer(agent),
    agents: agents?.map(refer),
    harness: harness && refer(harness),
    state: state && refer(state),
  };
  writeNewFiles(
    splitIntoYamlFiles(file, [{ name: basename(withoutScenarioSuffix(file)), ...setup, ...talk.scenario() }]),
  );
  console.log(`Saved. To run it: offbook run ${shellQuote(file)}`);
}
