/**
 * The reference workload: six caller turns and ten model calls. `TURNS` makes it longer, `LIKE` counts tokens, and `VARY`
 * gives each trial a trace of its own, which the database cannot share.
 */
import { agent, call, scenario, script, scriptedModel, task, tool } from "offbook";
import { z } from "zod";

const { VARY } = process.env;

const Address = z.object({ line1: z.string(), postcode: z.string() });

const address = task({
  name: "address",
  instructions: "Collect the postal address, read it back, confirm.",
  result: Address,
  onEnter: (ctx) => ctx.reply(),
  tools: {
    save_address: tool({ description: "Once confirmed.", input: Address, run: (input, ctx) => ctx.complete(input) }),
  },
});

const billing = agent({ name: "billing", instructions: "Answer billing questions.", onEnter: (ctx) => ctx.reply() });

const support = agent({
  name: "support",
  instructions: "Help the caller.",
  tools: {
    lookup_order: tool({
      description: "Find an order.",
      input: z.object({ id: z.string() }),
      run: ({ id }) => ({ id, status: VARY ? `shipped as ${Math.random()}` : "shipped" }),
    }),
    change_address: tool({ description: "Collect a new address.", run: (_, ctx) => ctx.delegate(address) }),
    transfer_to_billing: tool({ description: "For billing.", run: (_, ctx) => ctx.handoff(billing) }),
  },
});

const repeat = (items) => Array.from({ length: (Number(process.env.TURNS ?? 6) - 4) / 2 }, () => items).flat();

export default scenario({
  name: "support-call",
  agent: support,
  caller: script([
    ...repeat(["Hello", "Where is order A1001?"]),
    "I have moved",
    "12 Mill Lane, LS1 4AB",
    "Yes",
    "Why was I charged twice?",
  ]),
  model: scriptedModel(
    {
      support: [
        ...repeat(["Hello, how can I help?", call("lookup_order", { id: "A1001" }), "It has shipped."]),
        call("change_address"),
        "That is saved.",
        call("transfer_to_billing"),
      ],
      address: [
        "What is the new address?",
        "12 Mill Lane, LS1 4AB?",
        call("save_address", { line1: "12 Mill Lane", postcode: "LS1 4AB" }),
      ],
      billing: ["Billing here. Let me look."],
    },
    { like: process.env.LIKE },
  ),
  expect: {
    stack: ["support", "support > address", "support", "billing"],
    calls: ["lookup_order", "change_address", "save_address", "transfer_to_billing"],
    results: { address: { postcode: "LS1 4AB" } },
    says: { agent: "billing", text: "Billing here" },
  },
});
