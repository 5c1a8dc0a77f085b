import { z } from "zod";
import { agentPatternsSchema } from "../app/agent-names.ts";

/** The one text that is replaced in a command's arguments. */
export const PORT_REFERENCE_PATTERN = /\$PORT\b|\$\{PORT\}/g;
const SHELL_SYNTAX_PATTERN = /["'`|&;<>$*?#()\n]|\\\s|(?:^|\s)~|^\s*\w+=/;

const sharedFields = {
  headers: z.record(z.string(), z.string().regex(/^[\t\x20-\x7e]*$/, "Expected one line of ASCII")).default({}),
  /** Whether the agent speaks first. */
  greets: z.boolean().default(false),
  /** In real time. It stays under the limit that a run sets on any real work. */
  timeoutMs: z.int().positive().default(25_000),
};

export const remoteAgentSchema = z.strictObject({
  url: z
    .url({ protocol: /^https?$/, abort: true })
    .refine((url) => !new URL(url).username && !new URL(url).password, "Credentials belong in headers"),
  /** The first agent on the stack. */
  name: z.string().min(1).default("agent"),
  ...sharedFields,
  /** Counts each reply as taking this long, instead of what was measured, so that runs can be compared by digest. */
  latencyMs: z.number().nonnegative().optional(),
});

export const commandAgentSchema = z.strictObject({
  /** A program and its arguments. No shell runs it, and a text is split at white space. */
  command: z.union([
    z
      .string()
      .trim()
      .min(1)
      .refine(
        (text) => !SHELL_SYNTAX_PATTERN.test(text.replace(PORT_REFERENCE_PATTERN, "")),
        'No shell runs it. Give a list of the program and its arguments, put variables in env, or ask for a shell with ["sh", "-c", "..."].',
      ),
    z
      .array(z.string())
      .readonly()
      .refine(([program]) => Boolean(program), "It must begin with a program."),
  ]),
  /** From the scenario's file, or else from the working directory. */
  cwd: z.string().default("."),
  /** Added to this process's environment. */
  env: z
    .record(z.string(), z.union([z.string(), z.number(), z.boolean()]))
    .refine((env) => !Object.hasOwn(env, "PORT"), "Offbook sets PORT, since each run has a server of its own.")
    .default({}),
  url: z
    .string()
    .startsWith("/", "With a command it is a path, such as /turn. Each run's server listens on the port in PORT.")
    .default("/"),
  /** The agent that nothing else names. */
  name: z.string().min(1).optional(),
  agents: agentPatternsSchema.default({}),
  ...sharedFields,
  /** Virtual time for the server's own work on each reply. */
  latencyMs: z.number().nonnegative().default(0),
  /** Real time for which the server must be idle before it counts as waiting for its models. */
  idleMs: z.int().positive().default(50),
});

export const httpAgentSchema = z.union([remoteAgentSchema, commandAgentSchema]);

export type HttpAgentOptions = z.input<typeof httpAgentSchema>;
export type RemoteAgentSettings = z.output<typeof remoteAgentSchema>;
export type CommandAgentSettings = z.output<typeof commandAgentSchema>;
