import { agent, run, scenario, scriptedModel, transcripts } from "offbook";
import { expect, test } from "vitest";
import { dialogue } from "../support/conversation.ts";

test("a recording outranks an agent's own model", async () => {
  const desk = agent({ name: "desk", instructions: "", model: scriptedModel(() => "My own words.") });
  const recording = [
    { role: "user", content: "Hi" },
    { role: "assistant", content: "As recorded." },
  ];
  const result = await run(scenario({ name: "test", agent: desk, ...transcripts([recording]) }));
  expect([result.reason, dialogue(result)]).toEqual([null, ["caller: Hi", "desk: As recorded."]]);
});

test("a message that cannot be read is refused at once, by its place", () => {
  const bad = { role: "assistant", tool_calls: [{ function: { name: "", arguments: "{}" } }] };
  expect(() => transcripts([[{ role: "user", content: "Hi" }, bad]])).toThrow(/Message 2 of recording 1/);
  expect(() => transcripts([[{ role: "human", content: "Hi" }]])).toThrow(/Recording 1 has no message/);
});
