/** What a LiveKit app did to its room or its phone line, and what was said in the side call of a warm transfer. */
export type RoomAction =
  | { action: "press"; keys: string }
  | { action: "send"; topic?: string; text: string }
  | { action: "dial" | "transfer"; to: string; outcome: string }
  | { action: "tellHuman" | "hearHuman"; text: string }
  | { action: "move"; identity: string; room: string }
  | { action: "remove"; identity: string }
  | { action: "deleteRoom" };

export type RoomActionEvent = { type: "room_action"; atMs: number } & RoomAction;

export function describeRoomAction(action: RoomAction): string {
  switch (action.action) {
    case "press":
      return `presses ${action.keys}`;
    case "send":
      return `sends to the room${action.topic ? ` on ${action.topic}` : ""}: ${action.text}`;
    case "dial":
      return `dials ${action.to}: ${action.outcome}`;
    case "transfer":
      return `transfers the call to ${action.to}: ${action.outcome}`;
    case "tellHuman":
      return `tells the human: ${action.text}`;
    case "hearHuman":
      return `hears from the human: ${action.text}`;
    case "move":
      return `moves ${action.identity} to ${action.room}`;
    case "remove":
      return `removes ${action.identity} from the room`;
    case "deleteRoom":
      return "deletes the room";
  }
}
