/**
 * Conversations in which LiveKit's turn-taking decides what happens. The caller acts at fixed times, so that each can be
 * held on the wall clock too. A word takes 400 ms, recognition 150 ms, synthesis 200 ms and the model 400 ms.
 */
import { voice } from "@livekit/agents";
import { scriptedModel } from "offbook";
import { livekit } from "offbook/livekit";

export const LONG_REPLY = "We open at nine on weekdays. On Sundays we open at ten.";
const { UserStateChanged } = voice.AgentSessionEventTypes;

const question = { say: "Opening hours?", atMs: 500 };
const reply = ({ messages }) => (messages.at(-1).text === question.say ? LONG_REPLY : `Heard ${messages.at(-1).text}`);
const noPreemption = { preemptiveGeneration: { enabled: false } };

/** `session` and `agent` are LiveKit's options. `timeline` is what happens on the virtual clock. */
export const TIMED_CALLS = {
  "a preemptive reply streams by sentences": {
    model: { tokensPerSecond: 10 },
    steps: [question],
    timeline: [
      "1450 model_request",
      "1600 turn_detected",
      "2850 speech_started",
      "7650 speech We open at nine on weekdays. On Sundays we open at ten.",
    ],
  },
  "minDelay bridges a pause": {
    session: { turnHandling: { turnDetection: "vad", endpointing: { minDelay: 900 }, ...noPreemption } },
    steps: [
      { say: "Table", atMs: 500 },
      { say: "tonight", atMs: 1600 },
    ],
    timeline: ["2900 turn_detected", "2900 model_request", "3500 speech_started", "4700 speech Heard Table tonight"],
  },
  "the turn detector waits for an agent's own maxDelay": {
    agent: { turnHandling: { endpointing: { maxDelay: 1500 } } },
    steps: [
      { say: "It is", atMs: 500 },
      { say: "um", atMs: 2300 },
    ],
    timeline: [
      "1450 model_request",
      "2850 model_request",
      "4200 turn_detected",
      "4400 speech_started",
      "6000 speech Heard It is um",
    ],
  },
  "dynamic endpointing learns from a pause": {
    session: { turnHandling: { endpointing: { mode: "dynamic", minDelay: 400, alpha: 0.5 }, ...noPreemption } },
    steps: [
      { say: "It is", atMs: 500 },
      { say: "four", atMs: 2500 },
    ],
    timeline: ["3700 turn_detected", "3700 model_request", "4300 speech_started", "5900 speech Heard It is four"],
  },
  "minDuration delays an interruption": {
    session: { turnHandling: { interruption: { minDuration: 1000, resumeFalseInterruption: false } } },
    steps: [question, { say: "No wait stop please", atMs: 2700 }],
    timeline: [
      "1450 model_request",
      "1600 turn_detected",
      "2050 speech_started",
      "3700 speech We open at nine",
      "4450 model_request",
      "4600 turn_detected",
      "5050 speech_started",
      "7050 speech Heard No wait stop please",
    ],
  },
  "minWords lets one word pass, and not three": {
    session: { turnHandling: { interruption: { minWords: 3 } } },
    steps: [question, { say: "Right", atMs: 2300 }, { say: "but not today", atMs: 4100 }],
    timeline: [
      "1450 model_request",
      "1600 turn_detected",
      "2050 speech_started",
      "3320 words_dropped Right (fewer words than interruption.minWords)",
      "5050 speech_paused",
      "5450 model_request",
      "5450 speech We open at nine on weekdays. On",
      "5600 turn_detected",
      "5600 model_request",
      "6200 speech_started",
      "8200 speech Heard Right but not today",
    ],
  },
  "speech resumes after a false interruption": {
    session: { turnHandling: { interruption: { falseInterruptionTimeout: 1000 } } },
    steps: [question, { noiseMs: 600, atMs: 2700 }],
    timeline: [
      "1450 model_request",
      "1600 turn_detected",
      "2050 speech_started",
      "3200 speech_paused",
      "4550 speech_resumed",
      "8200 speech We open at nine on weekdays. On Sundays we open at ten.",
    ],
  },
  "the away timer prompts a silent caller": {
    session: {
      userAwayTimeout: 2,
      onStart: (session) =>
        session.on(UserStateChanged, ({ newState }) => newState === "away" && session.say("Still there?")),
    },
    steps: [{ say: "Yes", atMs: 3500 }],
    timeline: [
      "2200 speech_started",
      "3000 speech Still there?",
      "4050 model_request",
      "4200 turn_detected",
      "4650 speech_started",
      "5450 speech Heard Yes",
    ],
  },
  "an uninterruptible notice costs the words said over it": {
    session: { onStart: (session) => session.say("All calls here are recorded.", { allowInterruptions: false }) },
    steps: [
      { say: "Hello", atMs: 500 },
      { say: "So my order", atMs: 1700 },
    ],
    timeline: [
      "200 speech_started",
      "1050 words_dropped Hello (the speech allows no interruption)",
      "2200 speech All calls here are recorded.",
      "3050 words_dropped So (the speech allows no interruption)",
      "3050 model_request",
      "3200 turn_detected",
      "3650 speech_started",
      "4850 speech Heard my order",
    ],
  },
  "push to talk takes only what is said while the button is down": {
    session: {
      turnHandling: { turnDetection: "manual" },
      onStart(session) {
        session.input.setAudioEnabled(false);
        setTimeout(() => session.input.setAudioEnabled(true), 1500);
        setTimeout(() => {
          session.input.setAudioEnabled(false);
          session.commitUserTurn();
        }, 4500);
      },
    },
    steps: [
      { say: "Aside", atMs: 500 },
      { say: "Two", atMs: 1700 },
      { say: "tickets", atMs: 3300 },
    ],
    timeline: [
      "1500 words_dropped Aside (the audio input was off)",
      "5000 turn_detected",
      "5000 model_request",
      "5600 speech_started",
      "6800 speech Heard Two tickets",
    ],
  },
};

/** What a scenario and `session()` both take. */
export const setupOf = ({ session, agent, model }) => ({
  agent: livekit(() => voice.Agent.create({ id: "desk", instructions: "Help.", ...agent }), session),
  model: scriptedModel(reply, { latencyMs: 400, ...model }),
  voice: true,
});

const TIMELINE_TYPES = /^(turn_detected|model_request|speech(_\w+)?|words_dropped)$/;

export const timelineOf = (events) =>
  events
    .filter(({ type }) => TIMELINE_TYPES.test(type))
    .map(({ atMs, type, text, reason }) => [atMs, type, text, reason && `(${reason})`].filter(Boolean).join(" "));
