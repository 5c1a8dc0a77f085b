import { agent, call } from "offbook";
import { expect, test } from "vitest";
import { formatFailure } from "../../reports/terminal/failure.ts";
import { converse, does, sleep } from "../support/conversation.ts";

const desk = agent({
  name: "desk",
  instructions: "",
  tools: { book: does(() => undefined), erase: does(() => undefined), wait: does(() => sleep(500, "ready")) },
});

async function excerptOf(scenario) {
  const result = await converse({ agent: desk, ...scenario });
  const [, , excerpt] = formatFailure({ ...result, file: null }, result.failures, result.events).split("\n\n");
  return excerpt.split("\n").map((line) => line.trim().replace(/ +/g, " "));
}

test("an excerpt counts the lines that it leaves out before and after", async () => {
  const lines = await excerptOf({
    caller: ["Book", "Erase", "Bye"],
    model: { desk: [call("book"), "Booked.", call("erase"), "Erased.", "Bye."] },
    expect: { neverCalls: "erase" },
  });
  expect(lines).toEqual([
    "… 4 earlier lines",
    "0.2s caller Erase",
    "0.3s desk erase()",
    "0.4s desk Erased.",
    "… 4 later lines",
  ]);
});

test("the excerpt of a long turn holds the line that failed", async () => {
  const bookings = Array(20).fill(call("book"));
  const lines = await excerptOf({
    caller: ["Book"],
    model: { desk: [[...bookings, call("erase"), ...bookings], "Done."] },
    expect: { neverCalls: "erase" },
  });
  expect(lines.slice(0, 2)).toEqual(["0.0s caller Book", "… 11 more lines"]);
  expect(lines.slice(-5, -3)).toEqual(["0.1s desk erase()", "0.1s desk book()"]);
  expect(lines.at(-1)).toBe("… 61 later lines");
});

test("times are in order, and what happens while the caller speaks is not lost", async () => {
  const lines = await excerptOf({
    voice: true,
    caller: ["Wait", { say: "Are you still there at all today", on: { calls: "wait" }, afterMs: 100 }],
    model: { desk: [["One moment while I look that up.", call("wait")], "Yes."] },
    expect: { says: "never" },
  });
  const times = lines.flatMap((line) => (/^\d/.test(line) ? Number.parseFloat(line) : []));
  expect(times.length).toBeGreaterThan(2);
  expect(times).toEqual(times.toSorted((a, b) => a - b));
  expect(lines.join("\n")).toMatch(/Are you still there.*wait → ready/s);
});
