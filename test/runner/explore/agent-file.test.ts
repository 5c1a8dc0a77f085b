import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { countingServer } from "../../support/counting-server.ts";
import { project } from "../../support/project.ts";

const shop = ({ refused = "", allowed = "", fallback = "" } = {}) => `
import { execFileSync } from "node:child_process";
import { agent, tool } from "offbook";
import { z } from "zod";
const act = (run, fields = {}) => tool({ description: "", input: z.object(fields), run });
export const other = agent({ name: "other", instructions: "" });
export const desk = agent({ name: "desk", instructions: "", tools: {
  track: act(() => fetch("http://${refused}/track")),
  charge: act(() => fetch("http://${allowed}/charge")),
  print: act(() => execFileSync(process.execPath, ["-e", "fs.writeFileSync('printed', '')"]).length),
  basket: act((_, { state }) => state.basket.length),
  price: act(({ size }) => ({ s: { cents: 1 } }[size]${fallback}).cents, { size: z.enum(["s", "l"]) }),
} });`;

test("an agent's file is explored with no side effect, and its finding is replayed, saved and mended", async () => {
  const [refused, allowed] = [await countingServer(), await countingServer()];
  const hosts = { refused: refused.host, allowed: allowed.host };
  const { offbook, write, folder } = project({
    "src/shop.ts": shop(hosts),
    "offbook.config.json": JSON.stringify({ allowHosts: [allowed.host] }),
  });
  const found = await offbook(["explore", "./src/shop.ts#desk", "--runs", "100", "--save", "--json"]);
  const { findings, saved, scenarios } = JSON.parse(found.stdout);
  expect(found.code).toBe(1);
  expect(findings.map(({ cause }) => cause)).toEqual([expect.stringContaining('calls price({"size":"l"})')]);
  expect(scenarios[0].unexploredTools).toEqual([
    "desk.basket needs a state",
    "desk.charge needs a side effect",
    "desk.print needs a side effect",
    "desk.track needs the network",
  ]);
  expect(found.stderr).toContain("desk: basket, charge, price, print, track");
  expect([refused.seen.connections, allowed.seen.connections]).toEqual([0, 0]);
  expect(existsSync(join(folder, "printed"))).toBe(false);

  const [replayed, again] = await Promise.all([
    offbook(["replay", `${findings[0].id}`, "--json"]),
    offbook(["run", ...saved, "--db", "again.db"]),
  ]);
  expect(JSON.parse(replayed.stdout)).toMatchObject({ verdict: "fail", identical: true });
  expect(again).toMatchObject({ code: 1, stdout: expect.stringContaining("The tool price is broken") });
  write("src/shop.ts", shop({ ...hosts, fallback: " ?? {}" }));
  expect((await offbook(["run"])).code).toBe(0);
});

test("a framework's own agents are explored, with the state that their file exports, and without a script's main()", async () => {
  const { offbook } = project({
    "sdk.ts": `
      import { Agent, programmaticToolCallingTool, tool, toolNamespace, toolSearchTool } from "@openai/agents";
      import { z } from "zod";
      const execute = (_, { context }) => context.basket[0].name;
      export const state = () => ({ basket: [] });
      const of = (name, options) => tool({ name, description: "", parameters: z.object({}), execute, ...options });
      const deferred = toolNamespace({ name: "crm", description: "CRM", tools: [of("deferred", { deferLoading: true })] });
      const tools = [of("first", { needsApproval: true }), of("indirect", { allowedCallers: ["programmatic"] }), ...deferred, programmaticToolCallingTool(), toolSearchTool()];
      export const desk = new Agent({ name: "desk", tools });`,
    "script.ts": `
      import { Agent, run, tool } from "@openai/agents";
      import { z } from "zod";
      if (!process.env.OPENAI_API_KEY) throw new Error("Set a key.");
      const execute = () => fetch("http://127.0.0.1:9/");
      const of = (name, execute) => tool({ name, description: "", parameters: z.object({}), execute });
      const tools = [of("track", execute), of("unlock", () => Promise.reject(new Error("Wrong code."))), of("help", () => "Ask.")];
      const tracker = new Agent({ name: "tracker", tools });
      async function main() {
        console.log("main ran");
        await run(tracker, "Hello");
      }
      main().catch(() => process.exit(1));
      await Promise.resolve().then(main);`,
    "voice.ts": `
      import { llm, voice } from "@livekit/agents";
      const last = llm.tool({ description: "", execute: async () => [].at(-1).name });
      const basket = llm.tool({ description: "", execute: async (_, { ctx }) => ctx.userData.basket.length });
      export default class Desk extends voice.Agent {
        constructor() { super({ instructions: "", tools: { basket, last } }); }
      }`,
  });
  const { stdout, stderr } = await offbook(["explore", "sdk.ts", "script.ts", "voice.ts", "--runs", "30", "--json"]);
  expect(stderr).not.toContain("main ran");
  expect(stderr).toMatch(/INCONCLUSIVE .*script.ts#tracker.*2 of its 3 tools could not be explored/s);
  expect(stderr).toContain("Not explored: tracker.unlock refused every call.");
  expect(JSON.parse(stdout).findings.map(({ failure }) => failure.message.split(".")[0])).toEqual([
    "The tool first is broken",
    "The tool last is broken",
  ]);
});

test("an agent's file does not pass while most of its tools were never called", async () => {
  const { offbook } = project({
    "desk.ts": `
      import { agent, tool } from "offbook";
      const tools = Object.fromEntries([..."abcdefghijkl"].map((name) => [name, tool({ description: "", run: () => "Done." })]));
      export default agent({ name: "desk", instructions: "", tools });`,
  });
  expect(await offbook(["explore", "desk.ts", "--runs", "10"])).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/^INCONCLUSIVE.*of its 12 tools could not be explored, or were never called/s),
  });
});

test.each([
  [["explore", "shop.scenaro.ts"], "There is no file or folder at shop.scenaro.ts"],
  [["explore", "shop.ts"], "It has several agents. Name one: shop.ts#"],
  [["explore", "shop.ts#dsk"], "has no export named dsk"],
  [["explore", "shop.scenario.ts"], "It must default-export a scenario"],
  [["explore", "forgot.ts"], "It must default-export a scenario"],
  [["explore", "route.ts"], "export default app("],
  [["run", "shop.ts"], "It must default-export a scenario"],
])("offbook %j is refused", async (args, message) => {
  const { offbook } = project({
    "shop.ts": shop(),
    "shop.scenario.ts": shop(),
    "route.ts": "export const POST = () => new Response();",
    "forgot.ts": `export { desk } from "./shop.ts"; export const books = { name: "books", agent: {} };`,
  });
  expect(await offbook(args)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
});
