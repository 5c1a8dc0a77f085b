import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { connect } from "node:net";
import { basename } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { secretsInVariable } from "../../input/secret-variables.ts";
import { currentSecrets, SecretBlanker } from "../../input/secrets.ts";
import { killWhenWorldHalts } from "../../world/child-processes.ts";
import { HAS_PROCESS_GROUPS, killProcessGroup, trackProcessGroup } from "../../world/process-groups.ts";
import { realSleep } from "../../world/real.ts";
import { owningWorld, runOutsideWorld } from "../../world/world.ts";
import { type CommandAgentSettings, PORT_REFERENCE_PATTERN } from "./options.ts";
import { hasRunnableThread } from "./runnable-threads.ts";

const CONNECT_INTERVAL_MS = 15;
const KEPT_OUTPUT_LENGTH = 64_000;
const SHOWN_OUTPUT_LINES = 30;
const SHOWN_OUTPUT_LENGTH = 4000;

/** An agent's server, in a process group of its own. */
export class ServerProcess {
  /** How it ended, as a sentence. */
  exitProblem: string | undefined;
  readonly #command: readonly string[];
  readonly #ownEnv: CommandAgentSettings["env"];
  /** Set while it runs. */
  #pid: number | undefined;
  #wasKilled = false;
  #output = "";

  constructor({ command, env }: CommandAgentSettings) {
    this.#command = typeof command === "string" ? command.split(/\s+/) : command;
    this.#ownEnv = env;
  }

  /** Messages leave out the arguments, which may hold a secret. */
  get programName(): string {
    return basename(this.#command[0] as string);
  }

  /** Resolves once it has ended, to whether that was a failure. It ends with the calling run, at the latest. */
  async start({ port, cwd, env }: { port: number; cwd: string; env: NodeJS.ProcessEnv }): Promise<boolean> {
    const [program = "", ...args] = this.#command.map((word) => word.replace(PORT_REFERENCE_PATTERN, `${port}`));
    const world = owningWorld();
    try {
      const [code, signal] = await runOutsideWorld(() => {
        const child = spawn(program, args, {
          cwd,
          env,
          detached: HAS_PROCESS_GROUPS,
          stdio: ["ignore", "pipe", "pipe"],
        });
        for (const pipe of [child.stdout, child.stderr]) {
          pipe?.setEncoding("utf8").on("data", (text: string) => {
            this.#output = (this.#output + text).slice(-KEPT_OUTPUT_LENGTH);
          });
        }
        this.#pid = child.pid;
        if (child.pid !== undefined) {
          if (world) killWhenWorldHalts(child, child.pid, world);
          else trackProcessGroup(child.pid);
        }
        if (this.#wasKilled) this.kill();
        return once(child, "exit");
      });
      this.exitProblem = code === null ? `It was ended by ${signal}.` : `It exited with code ${code}.`;
      this.kill();
      return code !== 0;
    } catch (error) {
      const reason = (error as NodeJS.ErrnoException).code;
      const cause = reason === "ENOENT" ? `${program} was not found from ${cwd}` : reason;
      this.exitProblem = `It could not be started: ${existsSync(cwd) ? cause : `there is no folder ${cwd}`}.`;
      return true;
    }
  }

  /** It throws if the server ends first. */
  async untilListening(port: number): Promise<void> {
    while (!(await acceptsConnections(port))) {
      if (this.exitProblem) throw new Error(this.exitProblem);
      await realSleep(CONNECT_INTERVAL_MS);
    }
  }

  isBusy(): boolean {
    return this.#pid !== undefined && hasRunnableThread(this.#pid);
  }

  /** Its descendants end with it. */
  kill(): void {
    if (this.#pid !== undefined) killProcessGroup(this.#pid);
    this.#pid = undefined;
    this.#wasKilled = true;
  }

  /** The end of what it has printed. Secrets are blanked before it is cut, since the end of one is not recognised. */
  describeOutput(redact: (text: string) => string): string {
    const own = Object.entries(this.#ownEnv).flatMap(([name, value]) => secretsInVariable(name, `${value}`, false));
    const text = redact(currentSecrets().blank(new SecretBlanker(own).blank(stripVTControlCharacters(this.#output))));
    const lines = text.trimEnd().slice(-SHOWN_OUTPUT_LENGTH).split(/\r?\n/).slice(-SHOWN_OUTPUT_LINES);
    return text.trim() === "" ? "It printed nothing." : ["The end of its output:", ...lines].join("\n  ");
  }
}

function acceptsConnections(port: number): Promise<boolean> {
  const socket = connect(port, "127.0.0.1");
  return once(socket, "connect")
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy());
}
