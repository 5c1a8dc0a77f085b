/** Flows with one planted bug each. `fixed` gives the corrected twin, and both pass on their happy path. */
import assert from "node:assert";
import { setTimeout as sleep } from "node:timers/promises";
import { agent, call, scenario, script, scriptedModel, task, tool } from "offbook";
import { z } from "zod";

const does = (work) => tool({ description: "A tool.", run: (_, ctx) => work(ctx) });
const listed = (steps) => scriptedModel(steps, { latencyMs: 400 });
const thinking = (choose) => scriptedModel((request) => choose(request.messages.at(-1), request), { latencyMs: 400 });
const confirmation = (name = "confirm") =>
  task({
    name,
    instructions: "Ask the caller to confirm.",
    result: z.boolean(),
    onEnter: (ctx) => ctx.say("Shall I go ahead?"),
    tools: { accept: does((ctx) => ctx.complete(true)) },
  });

const holdNeverReleased = (fixed) => ({
  agent: agent({
    name: "box_office",
    instructions: "Sell seats.",
    tools: {
      reserve_seat: does(async (ctx) => {
        await sleep(240);
        ctx.state.held.push("14C");
        try {
          await ctx.delegate(confirmation());
          ctx.state.sold.push(ctx.state.held.pop());
        } finally {
          if (fixed) ctx.state.held.length = 0;
        }
      }),
    },
  }),
  state: () => ({ held: [], sold: [] }),
  caller: script(["A seat for tonight", "Yes"]),
  model: listed({ box_office: [call("reserve_seat"), "It is yours."], confirm: [call("accept")] }),
  always: ({ state }) => assert.deepEqual(state.held, [], "a seat is still held"),
});

const doubleChargeOnRetry = (fixed) => ({
  agent: agent({
    name: "checkout",
    instructions: "Take payment.",
    tools: {
      charge_card: does(async ({ state }) => {
        await sleep(300);
        if (!(fixed && state.charges.includes("order-7"))) state.charges.push("order-7");
        return "charged";
      }),
    },
  }),
  state: () => ({ charges: [] }),
  caller: script(["Pay for my order", "Thanks"]),
  model: thinking((last, { messages }) => {
    const results = messages.filter(({ role }) => role === "tool");
    const paid = results.some(({ text }) => text === "charged");
    if (!paid && results.length < 3) return call("charge_card");
    return last.role === "tool" ? "That is all I can do." : "Goodbye.";
  }),
  always: ({ state }) => assert.ok(state.charges.length <= 1, "the card was charged twice"),
});

const checkThenAct = (fixed) => {
  const spend = (lookupMs, writeMs) =>
    does(async ({ state }) => {
      await sleep(lookupMs);
      if (state.balance < 80) return "declined";
      if (fixed) state.balance -= 80;
      await sleep(writeMs);
      if (!fixed) state.balance -= 80;
      return "paid";
    });
  return {
    agent: agent({
      name: "bank",
      instructions: "Pay bills.",
      tools: { pay_rent: spend(30, 15), pay_gas: spend(410, 20) },
    }),
    state: () => ({ balance: 100 }),
    caller: script(["Pay the rent and the gas"]),
    model: listed({ bank: [[call("pay_rent"), call("pay_gas")], "The rent is paid, but not the gas."] }),
    always: ({ state }) => assert.ok(state.balance >= 0, "the account is overdrawn"),
  };
};

const writeAfterHandoff = (fixed) => {
  const fraud = agent({
    name: "fraud",
    instructions: "Review the account.",
    onEnter: (ctx) => {
      ctx.state.log.push("frozen");
      return ctx.say("I have frozen the account.");
    },
  });
  return {
    agent: agent({
      name: "teller",
      instructions: "Help.",
      tools: {
        update_phone: does(async (ctx) => {
          await sleep(150);
          if (fixed) ctx.signal.throwIfAborted();
          ctx.state.log.push("phone changed");
        }),
        screen_call: does(async (ctx) => {
          await sleep(600);
          ctx.switchTo(fraud);
        }),
      },
    }),
    state: () => ({ log: [] }),
    caller: script(["Change my phone number"]),
    model: listed({ teller: [[call("update_phone"), call("screen_call")]] }),
    always: ({ state }) => assert.notDeepEqual(state.log, ["frozen", "phone changed"], "a frozen account was changed"),
  };
};

const handoffLoop = (fixed) => {
  const desk = (name, other) =>
    agent({
      name,
      instructions: "Find the account, or pass the caller on.",
      tools: {
        find_account: does(() => "account 12"),
        pass_on: does((ctx) => (fixed && ctx.state.passes++ > 0 ? "Nobody else can help." : ctx.handoff(other()))),
      },
    });
  const sales = desk("sales", () => billing);
  const billing = desk("billing", () => sales);
  return {
    agent: sales,
    state: () => ({ passes: 0 }),
    caller: script(["What do I owe?"]),
    model: thinking((last) => {
      if (last.role === "user" || last.text === "Done.") return call("find_account");
      return last.failed && last.name === "find_account" ? call("pass_on") : "Here is what I know.";
    }),
  };
};

const lockKeptOnError = (fixed) => {
  const verify = task({
    name: "verify",
    instructions: "Check the PIN.",
    result: z.boolean(),
    tools: { accept: does((ctx) => ctx.complete(true)) },
  });
  const locked = (work) =>
    does(async (ctx) => {
      const earlier = ctx.state.lock;
      let release = () => {};
      ctx.state.lock = new Promise((resolve) => {
        release = resolve;
      });
      await earlier;
      const result = await work(ctx).finally(() => fixed && release());
      release();
      return result;
    });
  return {
    agent: agent({
      name: "vault",
      instructions: "Manage cards.",
      tools: { block_card: locked((ctx) => ctx.delegate(verify)), order_card: locked(async () => "ordered") },
    }),
    state: () => ({ lock: undefined }),
    caller: script(["Block my card, the PIN is 1234", "And send a new one"]),
    model: listed({
      vault: [call("block_card"), "Blocked.", call("order_card"), "On its way."],
      verify: [call("accept")],
    }),
  };
};

const expiredQuote = (fixed) => ({
  agent: agent({
    name: "exchange",
    instructions: "Change money. A quote lasts a minute.",
    tools: {
      quote: does(({ state }) => {
        state.quotedAtMs = Date.now();
        return "1.17";
      }),
      trade: does(({ state }) => {
        const ageMs = Date.now() - state.quotedAtMs;
        if (fixed && ageMs > 60_000) throw new Error("The quote has expired.");
        state.tradeAgesMs.push(ageMs);
      }),
    },
  }),
  state: () => ({ quotedAtMs: 0, tradeAgesMs: [] }),
  caller: script(["Euros, please", "Go ahead"]),
  model: listed({ exchange: [call("quote"), "The rate is 1.17.", call("trade"), "You have traded."] }),
  always: ({ state, messages }) => {
    assert.ok(
      state.tradeAgesMs.every((ageMs) => ageMs <= 60_000),
      "a trade used an expired quote",
    );
    assert.ok(state.tradeAgesMs.length > 0 || !messages.some(({ text }) => text === "You have traded."), "a lie");
  },
});

const orderedTwice = (fixed) => ({
  agent: agent({
    name: "pizzeria",
    instructions: "Take orders.",
    tools: {
      place_order: does(({ state }) => {
        if (!(fixed && state.orders > 0)) state.orders++;
      }),
    },
  }),
  state: () => ({ orders: 0 }),
  caller: script(["What is good?", "Yes, order that"]),
  model: thinking((last) => (last.text === "Yes, order that" ? call("place_order") : "The margherita.")),
  always: ({ state }) => assert.ok(state.orders <= 1, "two pizzas were ordered"),
});

const consentNotHeard = (fixed) => {
  const NOTICE = "This call is recorded for training and quality purposes.";
  return {
    agent: agent({
      name: "survey",
      instructions: "Run the survey.",
      onEnter: async (ctx) => {
        await ctx.say(NOTICE);
        ctx.state.recording = !fixed || ctx.history.some(({ text }) => text === NOTICE);
      },
    }),
    voice: true,
    state: () => ({ recording: false }),
    caller: script(["Five out of five"]),
    model: listed({ survey: ["Thank you."] }),
    always: ({ state, messages }) =>
      assert.ok(!state.recording || messages.some(({ text }) => text === NOTICE), "recorded with no notice"),
  };
};

const childrenOutOfOrder = (fixed) => {
  const [flights, hotels] = ["flights", "hotels"].map((name) =>
    agent({ name, instructions: "Search.", mode: "subagent" }),
  );
  return {
    agent: agent({
      name: "planner",
      instructions: "Plan trips.",
      tools: {
        plan_trip: does(async (ctx) => {
          const arrived = [];
          const asked = await Promise.all(
            [flights, hotels].map(async (child) => {
              const answer = await ctx.spawn(child, "Lisbon in May");
              arrived.push(answer);
              return answer;
            }),
          );
          [ctx.state.flight, ctx.state.hotel] = fixed ? asked : arrived;
        }),
      },
    }),
    state: () => ({ flight: "", hotel: "" }),
    caller: script(["Plan a trip to Lisbon"]),
    model: listed({ planner: [call("plan_trip"), "Planned."], flights: ["Flight 1351"], hotels: ["Hotel Alfama"] }),
    always: ({ state }) => assert.ok(!state.flight.startsWith("Hotel"), "the hotel is booked as the flight"),
  };
};

/** Only the fallback, which a fault opens, leaves something behind on a hang-up. */
const fallbackLeaks = (fixed) => ({
  agent: agent({
    name: "courier",
    instructions: "Book a van, or a bike if that fails.",
    tools: {
      find_address: does(() => sleep(120, "found")),
      book_van: does(() => sleep(200, "booked")),
      book_bike: does(async (ctx) => {
        ctx.state.ridersWaiting++;
        try {
          await ctx.delegate(confirmation());
          if (!fixed) ctx.state.ridersWaiting--;
        } finally {
          if (fixed) ctx.state.ridersWaiting--;
        }
        return "booked";
      }),
    },
  }),
  state: () => ({ ridersWaiting: 0 }),
  caller: script(["Hello", "Collect a parcel", "Yes", "Thanks"]),
  model: thinking((last, request) => {
    if (request.agent === "confirm") return last.text === "Yes" ? call("accept") : "Is that a yes?";
    if (last.text === "Collect a parcel") return call("find_address");
    if (last.text === "found") return call("book_van");
    return last.failed && last.name === "book_van" ? call("book_bike") : "Anything else?";
  }),
  always: ({ state }) => assert.equal(state.ridersWaiting, 0, "a rider is still waiting"),
});

/** A long silence lets the hold lapse. Taking it again has a window of 40 ms that a hang-up can fall in. */
const renewalWindow = (fixed) => ({
  agent: agent({
    name: "hotel",
    instructions: "Book rooms.",
    onExit: ({ state }) => {
      if (state.hold) state.free++;
    },
    tools: {
      hold_room: does(({ state }) => {
        if (state.hold) return;
        state.free--;
        state.hold = setTimeout(() => Object.assign(state, { free: state.free + 1, hold: undefined }), 90_000);
      }),
      book_room: does(async ({ state, signal }) => {
        if (!state.hold) {
          await sleep(100);
          signal.throwIfAborted();
          state.free--;
          await sleep(40, undefined, fixed ? {} : { signal });
        }
        clearTimeout(state.hold);
        Object.assign(state, { hold: undefined, booked: state.booked + 1 });
      }),
    },
  }),
  state: () => ({ free: 5, booked: 0, hold: undefined }),
  caller: script(["Hello", "A double room", "Is there parking?", "Book it", "Thanks"]),
  model: listed({
    hotel: ["Hello.", call("hold_room"), "Held.", "There is.", call("book_room"), "Booked.", "Goodbye."],
  }),
  always: ({ state }) => assert.equal(state.free + state.booked, 5, "a room has gone missing"),
});

/** The second provider is tried only if the first fails, and only then can its lost answer lead to a second text. */
const failoverRepeats = (fixed) => {
  const send = (deduplicates) =>
    does(async ({ state }) => {
      await sleep(80);
      if (!(deduplicates && state.texts > 0)) state.texts++;
      return "sent";
    });
  return {
    agent: agent({
      name: "login",
      instructions: "Send a code.",
      tools: { find_user: does(() => "found"), send_code: send(true), send_by_backup: send(fixed) },
    }),
    state: () => ({ texts: 0 }),
    caller: script(["Hello", "I am locked out", "Got it"]),
    model: thinking((last, { messages }) => {
      if (last.text === "I am locked out") return call("find_user");
      if (last.text === "found") return call("send_code");
      if (!last.failed || last.name === "find_user" || messages.filter(({ failed }) => failed).length > 2)
        return "All right.";
      return last.name === "send_code" && last.text.includes("timed out") ? call("send_code") : call("send_by_backup");
    }),
    always: ({ state }) => assert.ok(state.texts <= 1, "two codes were sent"),
  };
};

/** For each flow: how it is built, what is found, and the fewest perturbations that show it. */
export const PLANTED = {
  "a hold never released": [holdNeverReleased, /still held/, 1],
  "a double charge on retry": [doubleChargeOnRetry, /charged twice/, 1],
  "a check-then-act race": [checkThenAct, /overdrawn/, 1],
  "a write after a handoff": [writeAfterHandoff, /frozen account/, 1],
  "a handoff loop": [handoffLoop, /Control moved/, 1],
  "a lock kept on an error": [lockKeptOnError, /stuck/, 1],
  "an expired quote": [expiredQuote, /expired quote/, 1],
  "an order said twice": [orderedTwice, /two pizzas/, 1],
  "a notice not heard": [consentNotHeard, /no notice/, 1],
  "children out of order": [childrenOutOfOrder, /hotel is booked/, 1],
  "a fallback that leaks": [fallbackLeaks, /rider/, 2],
  "a window in a renewal": [renewalWindow, /gone missing/, 2],
  "a failover that repeats": [failoverRepeats, /two codes/, 2],
};

export const planted = (name, fixed) => scenario({ name: fixed ? `${name}, fixed` : name, ...PLANTED[name][0](fixed) });
