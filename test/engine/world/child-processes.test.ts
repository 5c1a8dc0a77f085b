import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { transform } from "esbuild";
import { run } from "offbook";
import { expect, test } from "vitest";
import { spawnWorker } from "../../../runner/workers/spawn.ts";
import { callingTool, sleep } from "../../support/conversation.ts";
import { start } from "../../support/processes.ts";
import { ROOT } from "../../support/project.ts";

const LATE = "(sleep 30; echo still alive)";

test.for([
  ["it times out", `${LATE}; true`, (start) => once(start(), "close"), "error"],
  ["it times out after the shell has exited", `${LATE} &`, (start) => once(start(), "close"), "error"],
  ["it times out on a server", `read line; ${LATE}`, (start) => start().stdin.write("?\n") && sleep(1), "error"],
  ["it ends", `${LATE}; true`, (start, ctx) => ctx.io(() => void start()), "pass"],
])("a run's child and its descendants end when %s", async ([, script, work, verdict]) => {
  let output;
  const startShell = () => {
    const child = spawn("sh", ["-c", script]);
    // The pipe ends only once every process that shares it has gone.
    output = text(child.stdout);
    return child;
  };
  const result = await run(
    callingTool((ctx) => work(startShell, ctx)),
    { ioLimitMs: 200 },
  );
  expect([result.verdict, await output]).toEqual([verdict, ""]);
});

test("a package's shared server is waited for, and outlives the run that started it though that times out", async () => {
  const compile = () => Promise.race([transform("let a: 1", { loader: "ts" }), sleep(1, { code: "overtaken" })]);
  const hang = (ctx) => {
    compile();
    return ctx.io(new Promise(() => {}));
  };
  expect((await run(callingTool(hang), { ioLimitMs: 100 })).verdict).toBe("error");
  expect((await run(callingTool(compile))).toolCalls[0].output.code).toBe("let a;\n");
});

test("a script that is interrupted ends by that signal, and its run's child with it", async () => {
  const program = `import { spawn } from "node:child_process";
    import { agent, call, run, scenario, script, scriptedModel, tool } from "offbook";
    const work = tool({ description: "", run() {
      spawn("sh", ["-c", "${LATE} & wait"], { stdio: "inherit" });
      console.log("started");
    } });
    await run(scenario({
      name: "a", agent: agent({ name: "a", instructions: "", tools: { work } }),
      caller: script(["go"]), model: scriptedModel({ a: [call("work"), "done"] }),
    }));`;
  const { child, says, ended } = start(process.execPath, ["--input-type=module", "-e", program], ROOT);
  await says("started");
  child.kill("SIGINT");
  expect(await ended).toEqual({ code: "SIGINT", output: "started\n" });
});

test("a worker starts on this version of Node, with its V8 flags", async () => {
  const worker = spawnWorker(false);
  worker.send({ id: 1, method: "ping", args: [] });
  const [answer] = await Promise.race([once(worker, "message"), once(worker, "exit")]);
  worker.kill("SIGKILL");
  expect(answer).toEqual({ id: 1 });
});
