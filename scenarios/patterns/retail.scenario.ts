/**
 * τ²-bench's recorded retail conversations (see ../tau/retail.scenario.ts), each under the four patterns. The words and
 * the tool calls are the recording's, and so is the grading.
 */
import { agent, call, type PlannedTurn, scenario, type Team, type TranscriptMessage } from "offbook";
import { assertCallerFinished } from "../tau/grade.ts";
import { GREETING, retailAgent, retailTools } from "../tau/retail/agent.ts";
import { freshRetailDatabase } from "../tau/retail/database.ts";
import { readRecordings } from "../tau/retail/recordings.ts";
import { gradeRetailTask } from "../tau/retail/task.ts";
import { underEachPattern } from "./model.ts";

const ROUTER = "front";

/** Each desk's sections of the policy, and the tools that are its alone. All other tools are everybody's. */
const DESKS = {
  pending: { sections: /^## (Cancel|Modify) pending/, tools: /^(cancel|modify)_pending_/ },
  delivered: { sections: /^## (Return|Exchange) delivered/, tools: /^(return|exchange)_delivered_/ },
};

const deskOf = (text: string, kind: "sections" | "tools"): string | undefined =>
  Object.entries(DESKS).find(([, desk]) => desk[kind].test(text))?.[0];

function member(name: string) {
  const isFor = (text: string, kind: "sections" | "tools"): boolean => (deskOf(text, kind) ?? name) === name;
  const sections = (retailAgent.instructions as string).split(/\n\n(?=## )/);
  return {
    name,
    instructions: sections.filter((section) => isFor(section, "sections")).join("\n\n"),
    tools: Object.fromEntries(Object.entries(retailTools).filter(([tool]) => isFor(tool, "tools"))),
  };
}

const team: Team = {
  router: agent({ ...member(ROUTER), onEnter: (ctx) => ctx.say(GREETING) }),
  specialists: Object.keys(DESKS).map((name) => agent({ ...member(name), description: `For ${name} orders.` })),
};

type Call = ReturnType<typeof call>;

interface Exchange {
  say: string;
  /** The calls of each of the model's responses. */
  steps: Call[][];
  reply?: string;
}

function exchangesOf(transcript: readonly TranscriptMessage[]): Exchange[] {
  const exchanges: Exchange[] = [];
  for (const { role, content, tool_calls } of transcript) {
    if (role === "user") exchanges.push({ say: content ?? "", steps: [] });
    const exchange = exchanges.at(-1);
    if (role !== "assistant" || !exchange) continue;
    const calls = tool_calls?.map(({ function: { name, arguments: input } }) => call(name, JSON.parse(input)));
    if (calls?.length) exchange.steps.push(calls);
    else exchange.reply = content ?? "";
  }
  return exchanges;
}

const callsOf = (exchanges: readonly Exchange[]): Call[] => exchanges.flatMap(({ steps }) => steps.flat());

/** The router identifies the caller. After that a turn belongs to the desk whose own tool is called next, if any is. */
function conversationOf(exchanges: readonly Exchange[]): PlannedTurn[] {
  const identified = exchanges.findLastIndex((one) => callsOf([one]).some((made) => made.call.startsWith("find_user")));
  let active = ROUTER;
  return exchanges.map(({ say, steps, reply }, index) => {
    const next = callsOf(exchanges.slice(index)).flatMap((made) => deskOf(made.call, "tools") ?? [])[0];
    if (index > identified && next) active = next;
    else if (steps.length === 0) return { say, reply };
    const work = [{ by: active, calls: [] as Call[][] }];
    for (const step of steps) {
      let together: Call[] | undefined;
      for (const made of step) {
        const desk = deskOf(made.call, "tools") ?? active;
        if (desk !== active) work.push({ by: desk, calls: [] });
        if (desk !== active || !together) {
          together = [];
          work.at(-1)?.calls.push(together);
        }
        together.push(made);
        active = desk;
      }
    }
    const briefed = work.map((part) => ({ ...part, brief: briefOf(exchanges[index - 1]?.reply, say, part.calls) }));
    if (work.length > 1) active = ROUTER;
    return { say, work: briefed, reply };
  });
}

/** The least that a sub-agent could work from: the last exchange, and the ids that it goes on to use. */
function briefOf(lastReply: string | undefined, say: string, calls: Call[][]): string {
  const inputs = calls.flat().map(({ input }) => JSON.stringify(input));
  return [lastReply ?? GREETING, say, ...inputs].join("\n");
}

export default readRecordings().tasks.flatMap(({ task, trials }) =>
  trials.map((transcript, index) =>
    scenario({
      name: `retail task ${task.id}, recording ${index + 1}`,
      state: freshRetailDatabase,
      ...underEachPattern(team, conversationOf(exchangesOf(transcript))),
      check(run) {
        assertCallerFinished(run);
        gradeRetailTask(task, run);
      },
    }),
  ),
);
