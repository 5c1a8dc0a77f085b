import { app, call, scenario, script, scriptedModel } from "offbook";
import { newConversation } from "./hotel.ts";

export default scenario({
  name: "LangGraph: asks about check-out, then for towels",
  agent: app(() => newConversation()),
  caller: script(["This is Ada. When is check-out?", "Could I have more towels?"]),
  model: scriptedModel(
    {
      reception: [call("find_booking", { guest: "Ada" }), "At eleven.", call("transfer_to_housekeeping")],
      housekeeping: [call("send_item", { item: "towels", room: 12 }), "They are on their way."],
    },
    { latencyMs: 400 },
  ),
  expect: {
    stack: ["reception", "housekeeping"],
    calls: [
      { name: "find_booking", output: { room: 12 } },
      { name: "send_item", agent: "housekeeping", output: "Sent towels to room 12." },
    ],
    latency: { maxMs: 1500 },
  },
});
