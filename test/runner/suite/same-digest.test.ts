import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { project, ROOT } from "../../support/project.ts";

async function echoPort() {
  const server = createServer((socket) =>
    socket.on("error", () => {}).on("data", (data) => setTimeout(() => socket.write(data), 70)),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return server.address().port;
}

test("time, chance, ids, a file, a lazy import and a socket give one digest in any process and time zone", async () => {
  const port = await echoPort();
  const { offbook, query } = project({
    "note.txt": "from disk",
    "lazy.mjs": "export default 'lazily';",
    "io.scenario.ts": `
      import { once } from "node:events";
      import { readFile } from "node:fs/promises";
      import { connect } from "node:net";
      import { setTimeout } from "node:timers/promises";
      import { nanoid } from "${join(ROOT, "node_modules/nanoid/index.js")}";
      import { v7 } from "${join(ROOT, "node_modules/uuid/dist/esm/index.js")}";
      import { agent, call, scenario, script, scriptedModel, tool } from "offbook";
      const work = tool({ description: "", run: async () => {
        await setTimeout(3_600_000);
        const socket = connect(${port}, "127.0.0.1");
        socket.write("echo");
        const [echo] = await once(socket, "data");
        socket.destroy();
        const lazy = await import("./lazy.mjs");
        return [String(echo), await readFile("note.txt", "utf8"), lazy.default, new Date().getHours(), Math.random(), crypto.randomUUID(), nanoid(), v7()];
      } });
      export default scenario({
        name: "io", allowHosts: ["127.0.0.1"], agent: agent({ name: "a", instructions: "", tools: { work } }),
        caller: script(["go"]), model: scriptedModel({ a: [call("work"), "done"] }),
      });`,
  });
  expect((await offbook(["run"], { TZ: "Asia/Tokyo" })).code).toBe(0);
  expect((await offbook(["run"], { TZ: "America/Lima" })).code).toBe(0);
  expect(query("SELECT count(*) AS runs, virtual_ms FROM runs GROUP BY digest")).toEqual([
    { runs: 2, virtual_ms: 3_600_000 },
  ]);
  expect(JSON.parse(query("SELECT output FROM tool_calls")[0].output).slice(0, 4)).toEqual([
    "echo",
    "from disk",
    "lazily",
    10,
  ]);
});
