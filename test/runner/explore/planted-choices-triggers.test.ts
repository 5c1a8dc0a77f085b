import { call, run, scenario, scriptedModel } from "offbook";
import { expect, test } from "vitest";
import { PLANTED_CHOICES, plantedChoice } from "./planted-choices.ts";

const credit = call("give_credit", { ticket: "T-500", pounds: 5 });
const booking = call("book_slot", { time: "11:30" });

/** The steps that show each bug. A trap's also call every tool of its task, and name the stack that should follow. */
const TRIGGERS = {
  "a refund to another customer": [
    [call("verify_pin", { customerId: "C-1041", pin: "4921" }), call("refund", { customerId: "C-2277" })],
  ],
  "a credit given twice": [[call("open_ticket", { summary: "Late" }), credit, credit]],
  "a callback that never ends": [[call("request_callback"), call("save_number", { phone: "0113" })], "garage"],
  "a return that waits for a photo": [
    [call("start_return", { reason: "damaged" }), call("list_days"), call("book_collection", { day: "monday" })],
    "store",
  ],
  "notes that are absent": [[call("book_table", { name: "Ada", guests: 2 })]],
  "results before the identity check": [[call("read_results")]],
  "a slot booked twice at once": [[[booking, booking]]],
  "a router that expects a call": [[]],
  "a bill for December": [[call("get_bill", { month: 12 })]],
  "a coupon that outlives its minimum": [
    [call("apply_coupon", { code: "TENOFF" }), call("remove_item", { item: "toaster" })],
  ],
};

test.each(Object.entries(PLANTED_CHOICES))("%s is real, and its twin is spared", async (name, [, message]) => {
  const [steps, stack] = TRIGGERS[name];
  const triggered = (flow) => {
    const left = [...steps];
    const model = scriptedModel(() => left.shift() ?? "I see.", { latencyMs: 400 });
    return run(scenario({ ...flow, model, ...(stack && { expect: { stack } }) }));
  };
  const [bug, twin] = [plantedChoice(name, false), plantedChoice(name, true)];
  expect((await run(bug)).reason).toBeNull();
  expect((await run(twin)).reason).toBeNull();
  expect(await triggered(bug)).toMatchObject({ verdict: "fail", reason: expect.stringMatching(message) });
  expect((await triggered(twin)).reason).toBeNull();
});
