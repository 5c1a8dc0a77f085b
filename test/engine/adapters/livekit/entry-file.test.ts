import { cpSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { getJobContext } from "@livekit/agents";
import { call, run, scenario, script, scriptedModel, session } from "offbook";
import { livekitApp } from "offbook/livekit";
import { expect, onTestFinished, test } from "vitest";
import { project, ROOT } from "../../../support/project.ts";
import { does, talkTo } from "./agents.ts";

const ENTRY = "../../../fixtures/livekit-app/main.ts";
const participant = { attributes: { "sip.phoneNumber": "+1444" } };

const callApp = ({ app, caller = ["Hello"], desk = ["Hi."], transfer_agent, ...rest }) =>
  run(
    scenario({
      name: "a call",
      agent: livekitApp(ENTRY, { participant, ...app }),
      caller: script(caller),
      model: scriptedModel({ desk, ...(transfer_agent && { transfer_agent }) }),
      ...rest,
    }),
  );

const warm = (human, transfer_agent, expected) => ({
  app: { humans: { "+1555": human } },
  desk: [call("warm_transfer"), "Done."],
  transfer_agent,
  expect: expected,
});
const failed = (error) => ({ name: "warm_transfer", error });

test.for([
  [
    "prewarm, entry and shutdown run",
    {
      expect: {
        says: "Call 1 with caller on +1444",
        room: [
          { action: "send", text: "left" },
          { action: "send", text: "shut down" },
        ],
      },
    },
  ],
  [
    "the next call has new modules, and merged session options",
    {
      app: { session: { turnHandling: { endpointing: { minDelay: 700 } } } },
      voice: {},
      expect: { says: /Call 1 .* 700 to 900/ },
    },
  ],
  [
    "the caller waits for a late greeting",
    {
      app: { job: { metadata: { slow: true } } },
      expect: { afterTurn: { 1: { neverSays: "Call 1" } }, says: "Call 1" },
    },
  ],
  [
    "an outbound call",
    {
      app: { job: { metadata: { dial: "+1666" } }, participant: { outbound: true } },
      expect: { says: "sip-participant on +1666" },
    },
  ],
  [
    "keys arrive as DTMF",
    { caller: [{ press: "7#" }], desk: [], expect: { says: ["Key 7 is 7 from caller", "Key # is 11"] } },
  ],
  ["an OpenTelemetry export is dropped", { app: { job: { metadata: { post: '{"resourceLogs":[]}' } } } }],
  [
    "shutdown callbacks run though the session cannot close",
    {
      caller: ["Hi", { hangUp: true, afterMs: 9000 }],
      desk: [call("never_return")],
      expect: { room: { action: "send", text: "shut down" } },
    },
  ],
  ["keys are sent", { desk: [call("dial_extension"), "Done."], expect: { presses: "4#" } }],
  [
    "deleting the room ends the call",
    {
      desk: [call("hang_up")],
      expect: { room: "deleteRoom" },
      check: ({ events }) =>
        expect(events).toContainEqual(expect.objectContaining({ type: "ending", reason: "agent" })),
    },
  ],
  [
    "a cold transfer",
    {
      app: { humans: { "*": "answers" } },
      desk: [call("cold_transfer")],
      expect: { room: { action: "transfer", to: "tel:+1555", outcome: "answers" } },
    },
  ],
  [
    "a human takes the call",
    warm({ says: ["Hello?", "Go on"] }, ["It is about a bill.", call("connect_to_caller")], {
      room: ["dial", { action: "tellHuman", text: /bill/ }, "move"],
      neverSays: "bill",
      calls: { name: "warm_transfer", output: { humanAgentIdentity: "human-agent-sip" } },
    }),
  ],
  [
    "a human says no",
    warm({ says: ["Not now"] }, [call("decline_transfer", { reason: "lunch" })], { calls: failed("lunch") }),
  ],
  ["a human hangs up", warm("answers", undefined, { calls: failed("disconnected") })],
  [
    "a human is busy",
    warm("busy", undefined, { calls: failed("could not dial"), room: { action: "dial", outcome: "busy" } }),
  ],
])("%s", async ([, setup]) => {
  expect((await callApp(setup)).failures).toEqual([]);
});

test.for([
  ["error", "performRpc() is not simulated", { desk: [call("ask_page"), "Done."] }],
  ["error", "Egress.ListEgress of LiveKit's server API is not simulated", { desk: [call("list_recordings"), "Done."] }],
  ["error", 'humans: { "+1555": "busy" }', { desk: [call("warm_transfer"), "Done."] }],
  ["error", "There is no file at", { agent: livekitApp("./missing.ts") }],
  [
    "error",
    "must default-export defineAgent",
    { agent: livekitApp(new URL(ENTRY.replace("main", "counter"), import.meta.url)) },
  ],
  ["fail", "A shutdown callback threw: no database", { app: { job: { metadata: { cleanUpMs: 40_000 } } } }],
  ["fail", "A shutdown callback had not finished after 60 s", { app: { job: { metadata: { cleanUpMs: 70_000 } } } }],
  ["error", "No handler serves it", { app: { job: { metadata: { post: "not OpenTelemetry" } } } }],
  [
    "error",
    "The caller is of another kind",
    { app: { job: { metadata: { inputOptions: { participantKinds: [0] } } } } },
  ],
  [
    "fail",
    "heard nothing",
    { voice: {}, app: { job: { metadata: { outputOptions: { audioEnabled: false }, noAvatar: true } } } },
  ],
  ["error", "turn audio off", { voice: {}, app: { job: { metadata: { inputOptions: { audioEnabled: false } } } } }],
  [
    "error",
    "The caller is sip-participant",
    {
      app: {
        participant: { outbound: true },
        job: { metadata: { dial: "+1666", inputOptions: { participantIdentity: "ada" } } },
      },
    },
  ],
  [
    "fail",
    "The keys that the agent pressed differ",
    { desk: [call("dial_extension"), "Done."], expect: { presses: "4" } },
  ],
  ["fail", 'before they said "Go on"', warm({ says: ["Hello?", "Go on"] }, [call("connect_to_caller")], {})],
  ["fail", "No deleteRoom action matches", warm("answers", undefined, { room: "deleteRoom" })],
  [
    "fail",
    "after the one before it",
    {
      expect: {
        room: [
          { action: "send", text: "shut down" },
          { action: "send", text: "left" },
        ],
      },
    },
  ],
])("%s: %s", async ([verdict, message, setup]) => {
  expect(await callApp(setup)).toMatchObject({ verdict, reason: expect.stringContaining(message) });
});

test("livekit() has a job and a room", async () => {
  const whoIs = does(
    async () => `${getJobContext().room.name} ${(await getJobContext().waitForParticipant()).identity}`,
  );
  const result = await talkTo(
    { tools: { whoIs } },
    {
      session: { room: { name: "r1" }, participant: { identity: "ada" } },
      caller: ["Hi"],
      model: { a: [call("whoIs"), "Hello."] },
      expect: { calls: { name: "whoIs", output: "r1 ada" } },
    },
  );
  expect(result.failures).toEqual([]);
});

test("a session on the wall clock has the simulated server too", async () => {
  // A session is no run, so what the app sets on a global stays.
  onTestFinished(() => void delete globalThis.earlierCalls);
  const model = scriptedModel({ desk: [call("cold_transfer")] });
  const talk = session({ agent: livekitApp(ENTRY, { participant, humans: { "*": "answers" } }), model });
  await talk.send("Hello");
  await talk.done;
  expect(talk.events).toContainEqual(expect.objectContaining({ action: "transfer", outcome: "answers" }));
});

test("importing an entry file says what to do", async () => {
  await expect(import("../../../fixtures/livekit-app/main.ts")).rejects.toThrow("livekitApp(");
});

test("init finds the entry file, a scenario shares a module that it imports, and plugins need no key", async () => {
  const { offbook, folder, write } = project({
    "package.json": '{ "type": "module", "dependencies": { "@livekit/agents": "1" } }',
    "node_modules/@livekit/agents-plugin-acme/index.mjs": `import { voice } from "@livekit/agents";
      const key = process.env.ACME_API_KEY;
      export class AvatarSession extends voice.AvatarSession {
        constructor() { super(); if (!key) throw new Error("no key"); }
        async start() { await fetch("http://127.0.0.1:9/avatar"); }
      }`,
    "with-plugin.ts": `import { AvatarSession } from "@livekit/agents-plugin-acme/index.mjs";
      import main from "./src/main.ts";
      const { entry } = main;
      main.entry = async (ctx) => { if (!process.env.CRM_API_KEY) await new AvatarSession().start(), await entry(ctx); };
      export default main;`,
  });
  cpSync(join(ROOT, "test/fixtures/livekit-app"), join(folder, "src"), { recursive: true });
  for (const name of ["@livekit/agents", "@livekit/rtc-node", "livekit-server-sdk"])
    symlinkSync(join(ROOT, "node_modules", name), join(folder, "node_modules", name));
  expect((await offbook(["init"])).stdout).toContain("It runs src/main.ts.");
  write(
    "scenarios/data.scenario.yaml",
    'name: data\nagent: ../src/main.ts\ncaller: [Hi]\nmodel: { desk: [Hello] }\nexpect: { says: "Call 1" }',
  );
  write(
    "scenarios/shared.scenario.ts",
    `import assert from "node:assert";
    import { script, scriptedModel } from "offbook";
    import { livekitApp } from "offbook/livekit";
    import { calls } from "../src/counter.ts";
    const model = scriptedModel({ desk: ["Hello."] });
    export default { name: "shared", agent: livekitApp("../with-plugin.ts"), caller: script(["Hi"]), model, check: () => assert.equal(calls.count, 1) };`,
  );
  expect(await offbook(["run", "--trials", "2", "--workers", "1"])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("6 of 6 passed"),
  });
  // A module that only the entry file imports is part of the batch's fingerprint.
  await offbook(["run", "scenarios/data.scenario.yaml", "--workers", "1"]);
  write("src/counter.ts", "export const calls = { count: 5 };");
  expect((await offbook(["run", "scenarios/data.scenario.yaml", "--workers", "1", "--resume"])).code).not.toBe(0);
});
