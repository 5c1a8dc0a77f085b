import { app, call, scenario, script, scriptedModel } from "offbook";
import { newConversation } from "./library.ts";

export default scenario({
  name: "AI SDK: renews two books, then asks for another",
  agent: app(() => newConversation(), { agents: { librarian: "Help readers", reviewer: "Suggest one book" } }),
  caller: script(["Please renew Emma and Dune", "What should I read instead?"]),
  model: scriptedModel(
    {
      librarian: [
        [call("renew_loan", { title: "Emma" }), call("renew_loan", { title: "Dune" })],
        "Emma is renewed, but someone is waiting for Dune.",
        call("ask_reviewer", { taste: "Like Dune" }),
        "Try Hyperion.",
      ],
      reviewer: ["Hyperion is as grand."],
    },
    { latencyMs: 400, tokensPerSecond: 50 },
  ),
  expect: {
    stack: ["librarian", "librarian > reviewer", "librarian"],
    calls: [
      { name: "renew_loan", output: { weeksLeft: 4 } },
      { name: "renew_loan", error: "Dune cannot be renewed" },
      { name: "ask_reviewer", output: "Hyperion is as grand." },
    ],
    says: "Hyperion",
  },
});
