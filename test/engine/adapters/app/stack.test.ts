import { Agent, run as runAgent } from "@openai/agents";
import { app, call } from "offbook";
import { describe, expect, test } from "vitest";
import { ask, chat, codes, loop, named, talk } from "../../../support/chat-app.ts";
import { converse, dialogue, moves, sleep } from "../../../support/conversation.ts";

const user = (content) => ({ role: "user", content });
const words = async (name, messages, options) => (await ask(name, messages, options)).choices[0].message.content;

describe("a request inside a tool call is a sub-agent", () => {
  test("parallel children keep their own calls and results, and repeat exactly", async () => {
    const child = ({ brief }) =>
      loop("clerk", brief, { tools: { read: () => sleep(brief.length * 10, `on ${brief}`) } });
    const model = ({ agent, messages }) => {
      const last = messages.at(-1);
      if (last.role === "tool") return agent === "desk" ? "Done." : last.text;
      return agent === "desk"
        ? [call("research", { brief: "long routes" }), call("research", { brief: "tax" })]
        : call("read");
    };
    const agent = app(chat("desk", { tools: { research: child } }), named("desk", "clerk"));
    const run = () => converse({ agent, caller: ["Hi"], model, expect: { stack: "desk" } });
    const result = await run();
    expect(result.failures).toEqual([]);
    expect(result.transitions.slice(1, -1).map(({ kind, session, result }) => [kind, session, result])).toEqual([
      ["spawn", 1, undefined],
      ["spawn", 2, undefined],
      ["return", 2, "on tax"],
      ["return", 1, "on long routes"],
    ]);
    expect(result.toolCalls.slice(2).map(({ session, durationMs }) => [session, durationMs])).toEqual([
      [1, 110],
      [2, 30],
    ]);
    expect((await run()).digest).toBe(result.digest);
  });

  test("though it is given the caller's own words", async () => {
    const open = chat("desk", { tools: { research: () => loop("clerk", "Where is my parcel?") } });
    const expected = { stack: ["desk", "desk > clerk", "desk"], results: { clerk: "In Hull." } };
    const result = await talk(open, { desk: [call("research"), "Hull."], clerk: ["In Hull."] }, { expect: expected });
    expect(result.failures).toEqual([]);
  });

  test("and its retry is the same sub-agent", async () => {
    const research = () => loop("clerk", "Look").catch(() => loop("clerk", "Look"));
    const model = { desk: [call("research"), "Hull."], clerk: [{ error: "busy" }, "In Hull."] };
    const result = await talk(chat("desk", { tools: { research } }), model);
    expect([result.reason, moves(result)]).toEqual([null, ["start desk", "spawn desk > clerk", "return desk", "end"]]);
  });

  test("and one that fails returns its error", async () => {
    const research = () => loop("clerk", "Look").catch(() => "nothing");
    const model = { desk: [call("research"), "Sorry."], clerk: [{ error: "busy" }] };
    const result = await talk(chat("desk", { tools: { research } }), model);
    expect([result.reason, result.transitions[2].error]).toEqual([null, "busy"]);
  });
});

/** The receiver is shown only the caller's words. */
const forgetfulHandoff = (tool) => () => async (text) => {
  await ask("desk", [user(text)], { tools: { [tool]: null } });
  return words("claims", [user(text)]);
};

describe("another agent that goes on with the conversation is a handoff", () => {
  test("though it is not shown the call", async () => {
    const model = { desk: [call("transfer_to_claims")], claims: ["Claims here."] };
    const expected = { stack: ["desk", "claims"], calls: "transfer_to_claims" };
    const result = await talk(forgetfulHandoff("transfer_to_claims"), model, { expect: expected });
    expect([result.reason, dialogue(result)[1]]).toEqual([null, "claims: Claims here."]);
  });

  test("when the app's code routes, and a request for something else is a sub-agent", async () => {
    const open = () => async (text) => {
      await words("router", [user(text)]);
      await words("titler", [user("Give this chat a title")]);
      return words("claims", [user(`Customer: ${text.toUpperCase()}`)]);
    };
    const model = { router: ["claims"], titler: ["Parcel"], claims: ["Claims here."] };
    const result = await talk(open, model, { expect: { stack: ["router", "router > titler", "router", "claims"] } });
    expect(result.failures).toEqual([]);
  });
});

describe("an expectation on the stack does not pass by a guess", () => {
  const twoAgents = () => async (text) => (await words("desk", [user(text)])) && words("claims", [user(text)]);
  const atOnce = () => async (text) => (await Promise.all(["desk", "claims"].map((n) => words(n, [user(text)]))))[1];
  const anyone = () => "Hello.";
  const calling =
    (tool) =>
    ({ agent, messages }) =>
      agent === "desk" && messages.length === 1 ? call(tool) : "Hello.";
  const asksBack = chat("desk", { tools: { escalate: () => words("claims", [user("Where is my parcel?")]) } });
  const both = named("desk", "claims");

  test.each([
    ["unnamed agents with different instructions", app(twoAgents), anyone, "different instructions"],
    ["a pattern that matches nothing", app(twoAgents, named("desk", "clams")), anyone, "may be clams"],
    ["two agents at once", app(atOnce, both), anyone, "at the same time"],
    ["a call whose result is never shown", app(forgetfulHandoff("claims"), both), calling("claims"), "never seen"],
    ["a sub-agent behind a tool named like a handoff", app(asksBack, both), calling("escalate"), "taken for a handoff"],
    ["no model call", app(() => () => "Hello."), anyone, "asked no model"],
  ])("%s", async (_, agent, model, reason) => {
    const setup = { agent, model, caller: ["Where is my parcel?"], knownNames: ["billing"] };
    const result = await converse({ ...setup, expect: { neverReaches: "billing" } });
    expect([result.verdict, codes(result)]).toEqual(["error", ["bench.stack-uncertain"]]);
    expect(result.reason).toContain(reason);
    expect((await converse({ ...setup, expect: { says: "Hello" } })).verdict).toBe("pass");
  });

  const sdkApp = () => async (text) =>
    (await runAgent(new Agent({ name: "Claims", instructions: "You are claims." }), text)).finalOutput;

  test.each([
    ["its framework names it otherwise", app(sdkApp, named("claims")), "names that agent Claims"],
    ["its pattern is wrong", app(chat("Claims"), named("claims")), "never found"],
  ])("nothing that names an agent passes if %s", async (_, agent, reason) => {
    const setup = { agent, model: anyone, caller: ["Hi"] };
    for (const use of [
      { expect: { neverReaches: "claims" } },
      { expect: { neverSays: { agent: "claims", text: "Hello" } } },
      { instructions: { claims: "Be brief." } },
      { models: { claims: "gpt-4.1-mini" } },
    ]) {
      const result = await converse({ ...setup, ...use });
      expect([result.verdict, result.reason]).toEqual(["error", expect.stringContaining(reason)]);
    }
    expect((await converse(setup)).verdict).toBe("pass");
  });

  test("two patterns in one agent's instructions are refused", async () => {
    const agent = app(chat("desk"), { agents: { desk: "desk", claims: /You/g } });
    expect((await converse({ agent, caller: ["Hi"], model: anyone })).reason).toContain("desk and claims");
  });

  test("one agent that nothing names is app", async () => {
    const result = await converse({
      agent: app(chat("desk")),
      caller: ["Hi", "Bye"],
      model: { app: ["Hello.", "Bye."] },
      expect: { stack: ["app"] },
    });
    expect(result.failures).toEqual([]);
  });
});
