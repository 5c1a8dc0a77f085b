import { Command } from "commander";
import type { ChatFlags } from "../../capture/chat.ts";
import { collectRepeatedOption, formatHelpExamples } from "../options.ts";

export default new Command("chat")
  .description("talk to an agent in the terminal, and save the talk as a scenario")
  .argument("<agent>", "an agent or an adapter as ./file.ts#export, a LiveKit entry file, or a scenario file")
  .option("--scenario <name>", "which scenario of the file; by default the first")
  .option("--variant <name>", "which of its variants; by default the first")
  .option(
    "--model <model>",
    'a ./file.ts#export, or a name at --base-url or in --package; by default the scenario\'s, or the export "model"',
  )
  .option("--no-model", "let an app ask its own provider")
  .option("--base-url <url>", "an OpenAI-compatible server")
  .option("--package <name>", "an installed AI SDK provider package, such as @ai-sdk/anthropic")
  .option("--api-key-env <name>", "the environment variable that holds its key")
  .option("--state <export>", "a function that makes ctx.state")
  .option(
    "--agents <export>",
    "a target of the built-in task and agent_handoff tools (repeatable)",
    collectRepeatedOption,
  )
  .option("--harness <export>", "the harness")
  .option("--save <file>", "write the talk as a scenario when it ends")
  .addHelpText(
    "after",
    formatHelpExamples(
      "offbook chat ./support.ts#support --model llama3.2 --base-url http://localhost:11434/v1 --save refund",
      "offbook chat scenarios/desk.scenario.ts --no-model",
    ),
  )
  .action(async (agent: string, flags: ChatFlags) => {
    const { chat } = await import("../../capture/chat.ts");
    process.exitCode = (await chat(agent, flags)) ? 0 : 1;
  });
