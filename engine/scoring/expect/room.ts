import { describeRoomAction, type RoomActionEvent } from "../../trace/room-action.ts";
import { describeValue, findMismatch } from "../match.ts";
import type { ExpectKeyCheck, TraceWindow } from "./window.ts";

const roomActionsIn = ({ run, start, end }: TraceWindow): RoomActionEvent[] =>
  run.events.slice(start, end).filter((event) => event.type === "room_action");

export const checkPresses: ExpectKeyCheck<"presses"> = (window, wanted) => {
  const keys = roomActionsIn(window)
    .map((event) => (event.action === "press" ? event.keys : ""))
    .join("");
  const message = "The keys that the agent pressed differ.";
  return keys === wanted ? [] : [{ message, expected: wanted || "no keys", received: keys || "no keys" }];
};

export const checkRoom: ExpectKeyCheck<"room"> = (window, patterns) => {
  const actions = roomActionsIn(window);
  const received = (): string => actions.map(describeRoomAction).join("; ") || "nothing";
  if (patterns.length === 0 && actions.length > 0)
    return [{ message: "The app acted on the room.", expected: "nothing", received: received() }];
  let next = 0;
  for (const pattern of patterns) {
    while (next < actions.length && findMismatch(actions[next], pattern, "")) next++;
    if (next++ < actions.length) continue;
    const order = pattern === patterns[0] ? "" : " after the one before it";
    return [
      {
        message: `No ${pattern.action} action matches${order}.`,
        expected: describeValue(pattern),
        received: received(),
      },
    ];
  }
  return [];
};
