import type { EndReason } from "../trace/events.ts";
import type { NonTurnSound, Phrase } from "./caller-sound.ts";

/** The caller's end of a conversation. Once it has ended, nothing here has any effect and every wait is over. */
export interface Line {
  /** Why the conversation ended, if it has. */
  readonly ended: EndReason | undefined;
  /** Whether it is the caller's turn: the agents have nothing left to do or say, or wait only for the caller's words. */
  readonly isSettled: boolean;
  /** What the caller has heard so far of a speech that is still going on. */
  readonly hearing: string;
  /** Says `text` now, whatever the agents are doing, or as soon as the caller's last words are out. */
  say(text: string, phrases?: readonly Phrase[]): Promise<void> | undefined;
  /** It needs a voice, as a pause between `phrases` does. */
  makeSound(sound: NonTurnSound): Promise<void> | undefined;
  press(keys: string): Promise<void> | undefined;
  settled(): Promise<void> | undefined;
  /** Like `settled`, but it also waits for a hook or a tool that is waiting for the caller. */
  idle(): Promise<void> | undefined;
  end(reason: EndReason): void;
}

/** `line`, with some of its methods replaced. */
export function wrapLine(line: Line, methods: Partial<Pick<Line, "say" | "press" | "settled">>): Line {
  return {
    get ended() {
      return line.ended;
    },
    get isSettled() {
      return line.isSettled;
    },
    get hearing() {
      return line.hearing;
    },
    say: (text, phrases) => line.say(text, phrases),
    makeSound: (sound) => line.makeSound(sound),
    press: (keys) => line.press(keys),
    settled: () => line.settled(),
    idle: () => line.idle(),
    end: (reason) => line.end(reason),
    ...methods,
  };
}
