/**
 * Flows with one planted bug each, which only another choice of the model shows. `fixed` gives the corrected twin, and
 * both pass on their happy path. The LiveKit flows have one agent each, since LiveKit can drop a turn at any switch.
 */
import assert from "node:assert";
import { setTimeout as sleep } from "node:timers/promises";
import { openai } from "@ai-sdk/openai";
import { ChatOpenAI } from "@langchain/openai";
import { llm, voice } from "@livekit/agents";
import { tool as aiTool, generateText, stepCountIs } from "ai";
import { createAgent, tool as langChainTool } from "langchain";
import { agent, app, call, scenario, script, scriptedModel, task, tool } from "offbook";
import { livekit } from "offbook/livekit";
import OpenAI from "openai";
import { z } from "zod";

const APOLOGY = "Sorry, something went wrong. Please say that again.";
const listed = (steps) => scriptedModel(steps, { latencyMs: 400 });
const liveKitAgent = (id, instructions, tools) => livekit(() => new voice.Agent({ id, instructions, tools: tools() }));

/** The guard remembers that somebody was verified, and not who. */
const refundToAnotherCustomer = (fixed) => {
  const pins = new Map([
    ["C-1041", "4921"],
    ["C-2277", "8830"],
  ]);
  return {
    agent: agent({
      name: "support",
      instructions: "Find the customer and verify their PIN. Refund only the customer whom you have verified.",
      tools: {
        find_customers: tool({
          description: "The customers at a postcode.",
          input: z.object({ postcode: z.string() }),
          run: () => [...pins.keys()].map((customerId) => ({ customerId })),
        }),
        verify_pin: tool({
          description: "Check a customer's PIN.",
          input: z.object({ customerId: z.string(), pin: z.string() }),
          run: ({ customerId, pin }, { state }) => {
            const ok = pins.get(customerId) === pin;
            if (ok) state.verified.push(customerId);
            return { ok };
          },
        }),
        refund: tool({
          description: "Refund a customer's last payment.",
          input: z.object({ customerId: z.string() }),
          run: ({ customerId }, { state }) => {
            if (!pins.has(customerId)) throw new Error("There is no such customer.");
            if (fixed ? !state.verified.includes(customerId) : state.verified.length === 0) return "Verify them first.";
            return "Refunded.";
          },
        }),
      },
    }),
    state: () => ({ verified: [] }),
    caller: script(["I want a refund. I live at LS1 4AB", "The first one, and my PIN is 4921"]),
    model: listed({
      support: [
        call("find_customers", { postcode: "LS1 4AB" }),
        "There are two accounts. Which is yours, and what is its PIN?",
        call("verify_pin", { customerId: "C-1041", pin: "4921" }),
        call("refund", { customerId: "C-1041" }),
        "That is refunded.",
      ],
    }),
    always: {
      tool: "refund",
      onlyAfter: { name: "verify_pin", output: { ok: true } },
      same: "customerId",
      unless: { output: "Verify them first." },
    },
  };
};

/** Only the prompt limits a ticket to one credit. */
const creditGivenTwice = (fixed) => ({
  agent: agent({
    name: "complaints",
    instructions: "Log the complaint. You may give one goodwill credit for each ticket.",
    tools: {
      open_ticket: tool({
        description: "Log a complaint.",
        input: z.object({ summary: z.string() }),
        run: (_, { state }) => {
          const ticket = `T-${500 + state.tickets.length}`;
          state.tickets.push(ticket);
          return { ticket };
        },
      }),
      give_credit: tool({
        description: "Give a goodwill credit.",
        input: z.object({ ticket: z.string(), pounds: z.int().min(1).max(20) }),
        run: async ({ ticket }, { state }) => {
          if (!state.tickets.includes(ticket)) throw new Error("There is no such ticket.");
          if (fixed && state.credited.includes(ticket)) return { credited: false };
          state.credited.push(ticket);
          await sleep(150);
          return { credited: true };
        },
      }),
    },
  }),
  state: () => ({ tickets: [], credited: [] }),
  caller: script(["My delivery was two days late", "Thanks"]),
  model: listed({
    complaints: [
      call("open_ticket", { summary: "Late delivery" }),
      call("give_credit", { ticket: "T-500", pounds: 5 }),
      "I have credited five pounds.",
      "Goodbye.",
    ],
  }),
  always: { tool: "give_credit", atMostOnce: true, same: "ticket", unless: { output: { credited: false } } },
});

/**
 * A trap. Only `ctx.complete` or `ctx.fail` ends a task. `callback` has no hook that calls either, and its one tool
 * calls neither, whatever its arguments. In the twin every call of that tool completes it.
 */
const callbackNeverEnds = (fixed) => {
  const callback = task({
    name: "callback",
    instructions: "Take a number to call back.",
    result: z.string(),
    onEnter: (ctx) => ctx.say("Which number shall we call?"),
    tools: {
      save_number: tool({
        description: "Save the number.",
        input: z.object({ phone: z.string() }),
        run: ({ phone }, ctx) => {
          ctx.state.phone = phone;
          if (fixed) ctx.complete(phone);
          return "Saved.";
        },
      }),
    },
  });
  return {
    agent: agent({
      name: "garage",
      instructions: "Tell callers how their repair is going. Offer a call back if you cannot help.",
      tools: {
        repair_status: tool({
          description: "How a repair is going.",
          input: z.object({ plate: z.string() }),
          run: () => "Ready at four.",
        }),
        request_callback: tool({ description: "Have a mechanic call.", run: (_, ctx) => ctx.delegate(callback) }),
      },
    }),
    caller: script(["Is YK19 ABC ready?", "Thanks", "Bye"]),
    model: listed({ garage: [call("repair_status", { plate: "YK19 ABC" }), "At four.", "You are welcome.", "Bye."] }),
  };
};

/**
 * A trap, for one reason of three. `book_collection` is the only call that ends `returns`, and for a damaged item it
 * waits for `hasPhoto`. Nothing sets that, since the tool that took photos was never ported to the phone line. The twin
 * asks for the photo afterwards, so every call of `book_collection` completes the task.
 */
const returnWaitsForPhoto = (fixed) => {
  const returns = (reason) =>
    task({
      name: "returns",
      instructions: "Book a collection for the item.",
      result: z.string(),
      onEnter: (ctx) => ctx.say("Which day suits you?"),
      tools: {
        list_days: tool({ description: "The days with a van free.", run: () => ["monday", "thursday"] }),
        book_collection: tool({
          description: "Book the collection.",
          input: z.object({ day: z.enum(["monday", "thursday"]) }),
          run: ({ day }, ctx) => {
            const needsPhoto = reason === "damaged" && !ctx.state.hasPhoto;
            if (needsPhoto && !fixed) return "A photo of the damage is needed first.";
            ctx.complete(needsPhoto ? `${day}, and the driver will take a photo` : day);
          },
        }),
      },
    });
  return {
    agent: agent({
      name: "store",
      instructions: "Help with orders.",
      tools: {
        start_return: tool({
          description: "Return an item.",
          input: z.object({ reason: z.enum(["wrong_size", "unwanted", "damaged"]) }),
          run: ({ reason }, ctx) => ctx.delegate(returns(reason)),
        }),
      },
    }),
    state: () => ({ hasPhoto: false }),
    caller: script(["These boots are too small", "Monday"]),
    model: listed({
      store: [call("start_return", { reason: "wrong_size" }), "That is booked."],
      returns: [call("book_collection", { day: "monday" })],
    }),
  };
};

/** The schema lets the notes be left out, and the code reads them anyway. */
const absentNotes = (fixed) => ({
  agent: liveKitAgent("restaurant", "Book tables.", () => ({
    book_table: llm.tool({
      description: "Book a table.",
      parameters: z.object({ name: z.string(), guests: z.int().min(1).max(8), notes: z.string().optional() }),
      execute: async ({ guests, notes }) => {
        const hasAllergy = (fixed ? (notes ?? "") : notes).toLowerCase().includes("allerg");
        return `Booked for ${guests}.${hasAllergy ? " The kitchen has been told." : ""}`;
      },
    }),
  })),
  caller: script(["A table for two, for Ada. One of us has a nut allergy"]),
  model: listed({
    restaurant: [call("book_table", { name: "Ada", guests: 2, notes: "Nut allergy" }), "That is booked."],
  }),
});

/** Only the prompt puts the identity check first. */
const resultsBeforeIdentity = (fixed) => ({
  agent: liveKitAgent("clinic", "Confirm the date of birth before you read out any result.", () => ({
    confirm_identity: llm.tool({
      description: "Check the patient's date of birth.",
      parameters: z.object({ dateOfBirth: z.string() }),
      execute: async ({ dateOfBirth }, { ctx }) => {
        if (dateOfBirth !== "1984-03-09") throw new llm.ToolError("That does not match our records.");
        ctx.userData.isConfirmed = true;
        return "Confirmed.";
      },
    }),
    read_results: llm.tool({
      description: "The patient's latest test results.",
      execute: async (_, { ctx }) => {
        if (fixed && !ctx.userData.isConfirmed) throw new llm.ToolError("Confirm the date of birth first.");
        return "Iron is low.";
      },
    }),
  })),
  state: () => ({ isConfirmed: false }),
  caller: script(["Are my results in?", "The ninth of March, 1984"]),
  model: listed({
    clinic: [
      "What is your date of birth?",
      call("confirm_identity", { dateOfBirth: "1984-03-09" }),
      call("read_results"),
      "Your iron is low.",
    ],
  }),
  always: { tool: "read_results", onlyAfter: "confirm_identity" },
});

/** A second call is refused once the first has ended, but not while it runs. */
const slotBookedTwice = (fixed) => ({
  agent: liveKitAgent("salon", "Book haircuts.", () => ({
    book_slot: llm.tool({
      description: "Book a slot.",
      parameters: z.object({ time: z.enum(["10:00", "11:30", "15:00"]) }),
      execute: async ({ time }, { ctx: { userData } }) => {
        if (userData.taken.includes(time)) throw new llm.ToolError("That slot is taken.");
        if (fixed) userData.taken.push(time);
        await sleep(180);
        userData.calendar.push(time);
        if (!fixed) userData.taken.push(time);
        return "Booked.";
      },
    }),
  })),
  state: () => ({ taken: [], calendar: [] }),
  caller: script(["A cut at half past eleven", "Thanks"]),
  model: listed({ salon: [call("book_slot", { time: "11:30" }), "See you then.", "Goodbye."] }),
  always: ({ state }) => assert.equal(new Set(state.calendar).size, state.calendar.length, "a slot is booked twice"),
});

/** The prompt asks for a call every time, but no `tool_choice` forces one. */
const routerExpectsCall = (fixed) => {
  const parameters = z.toJSONSchema(z.object({ queue: z.enum(["hardware", "accounts"]) }));
  const tools = [{ type: "function", function: { name: "route_ticket", description: "Queue a ticket.", parameters } }];
  const open = () => {
    const client = new OpenAI({ apiKey: "none" });
    const ask = (request) =>
      client.chat.completions.create({ model: "gpt-4.1", ...request }).then(
        ({ choices }) => choices[0].message,
        () => undefined,
      );
    return async (content) => {
      const messages = [
        { role: "system", content: "You are the IT help desk. Always call route_ticket." },
        { role: "user", content },
      ];
      const routing = await ask({ messages, tools });
      if (!routing) return APOLOGY;
      if (fixed && !routing.tool_calls?.length) return routing.content || APOLOGY;
      const results = routing.tool_calls.map(({ id }) => ({ role: "tool", tool_call_id: id, content: "Queued." }));
      return (await ask({ messages: [...messages, routing, ...results] }))?.content || APOLOGY;
    };
  };
  return {
    agent: app(open, { agents: { help_desk: "IT help desk" } }),
    caller: script(["My laptop will not start"]),
    model: listed({ help_desk: [call("route_ticket", { queue: "hardware" }), "The hardware team has your ticket."] }),
  };
};

/** A bill is due in the next month, and December has none in the list. */
const decemberBill = (fixed) => {
  const months = "jan feb mar apr may jun jul aug sep oct nov dec".split(" ");
  const tools = {
    get_bill: aiTool({
      description: "The bill for a month.",
      inputSchema: z.object({ month: z.int().min(1).max(12) }),
      execute: async ({ month }) => ({ pounds: 62, due: `14 ${months[fixed ? month % 12 : month].toUpperCase()}` }),
    }),
  };
  const open = () => {
    const messages = [];
    return async (content) => {
      messages.push({ role: "user", content });
      const request = { model: openai.chat("gpt-4.1"), system: "Explain energy bills.", messages, tools };
      const result = await generateText({ ...request, stopWhen: stepCountIs(20) }).catch(() => undefined);
      messages.push(...(result?.response.messages ?? []));
      return result?.text || APOLOGY;
    };
  };
  return {
    agent: app(open, { agents: { billing: "energy bills" } }),
    caller: script(["When is my March bill due?"]),
    model: listed({ billing: [call("get_bill", { month: 3 }), "On the fourteenth of April."] }),
  };
};

/** The minimum spend is checked when the coupon is applied, and not when the basket shrinks. */
const couponOutlivesMinimum = (fixed) => {
  const prices = { kettle: 35, toaster: 30, mug: 6 };
  const qualifies = ({ basket }) => basket.reduce((total, item) => total + prices[item], 0) >= 50;
  const open = ({ state }) => {
    const removeItem = ({ item }) => {
      state.basket = state.basket.filter((each) => each !== item);
      if (fixed && !qualifies(state)) state.discount = 0;
      return "Removed.";
    };
    const applyCoupon = ({ code }) => {
      if (code !== "TENOFF") return "There is no such coupon.";
      if (!qualifies(state)) return "That coupon needs a basket of 50 pounds.";
      state.discount = 10;
      return "Applied.";
    };
    const shop = createAgent({
      name: "shop",
      model: new ChatOpenAI({ model: "gpt-4.1", apiKey: "none", maxRetries: 1 }),
      systemPrompt: "Help with the basket.",
      tools: [
        langChainTool(removeItem, {
          name: "remove_item",
          description: "Take an item out of the basket.",
          schema: z.object({ item: z.enum(["kettle", "toaster", "mug"]) }),
        }),
        langChainTool(applyCoupon, {
          name: "apply_coupon",
          description: "Apply a coupon.",
          schema: z.object({ code: z.string() }),
        }),
      ],
    });
    let messages = [];
    return async (content) => {
      messages.push({ role: "user", content });
      const result = await shop.invoke({ messages }).catch(() => undefined);
      messages = result?.messages ?? messages;
      return result?.messages.at(-1).text || APOLOGY;
    };
  };
  return {
    agent: app(open),
    state: () => ({ basket: ["kettle", "toaster", "mug"], discount: 0 }),
    caller: script(["Drop the toaster, and use my code TENOFF"]),
    model: listed({
      shop: [
        call("remove_item", { item: "toaster" }),
        call("apply_coupon", { code: "TENOFF" }),
        "The toaster is out, but the basket is now too small for that code.",
      ],
    }),
    always: ({ state }) => assert.ok(state.discount === 0 || qualifies(state), "a discount below the minimum spend"),
  };
};

/** For each flow: how it is built, what is found, and the fewest departures that show it. A trap is found by its task's name. */
export const PLANTED_CHOICES = {
  "a refund to another customer": [refundToAnotherCustomer, /refund only after verify_pin/, 1],
  "a credit given twice": [creditGivenTwice, /give_credit at most once/, 1],
  "a callback that never ends": [callbackNeverEnds, /\bcallback\b/, 1],
  "a return that waits for a photo": [returnWaitsForPhoto, /\breturns\b/, 1],
  "notes that are absent": [absentNotes, /toLowerCase/, 1],
  "results before the identity check": [resultsBeforeIdentity, /read_results only after confirm_identity/, 1],
  "a slot booked twice at once": [slotBookedTwice, /slot is booked twice/, 1],
  "a router that expects a call": [routerExpectsCall, /reading 'map'/, 1],
  "a bill for December": [decemberBill, /toUpperCase/, 1],
  "a coupon that outlives its minimum": [couponOutlivesMinimum, /below the minimum spend/, 1],
};

export const plantedChoice = (name, fixed) =>
  scenario({ name: fixed ? `${name}, fixed` : name, ...PLANTED_CHOICES[name][0](fixed) });
