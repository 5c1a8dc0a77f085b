/** Stands in for LiveKit's model-based turn detectors, with a rule about the caller's last word. */
import { inference, type llm, type voice } from "@livekit/agents";
import { Future } from "./private-members.ts";

export type TurnDetection = voice.AgentSession["turnDetection"];
type TurnDetectorStream = ReturnType<inference.TurnDetector["stream"]>;

const UNFINISHED_ENDING_PATTERN =
  /(?:[,:;–—…-]|\.\.\.|(?:^|\s)(?:a|an|and|are|at|because|but|er|for|from|i|if|in|is|it's|my|of|on|or|the|to|uh|um|with))$/i;
const END_OF_TURN_THRESHOLD = 0.5;
const TURN_DETECTOR_MODEL_NAME = "turn-detector-v1-mini";

const endOfTurnProbability = (text: string): number => (UNFINISHED_ENDING_PATTERN.test(text.trimEnd()) ? 0 : 1);

/** The stand-in is of the same kind as the app's detector, since LiveKit's default delays depend on the kind. */
export function replaceTurnDetector(own: TurnDetection, latestWord: () => string): TurnDetection {
  if (typeof own !== "object" || own === null || own instanceof AudioTurnDetector) return own;
  return own instanceof inference.TurnDetector ? new AudioTurnDetector(latestWord) : TEXT_TURN_DETECTOR;
}

const TEXT_TURN_DETECTOR = {
  model: "offbook",
  provider: "offbook",
  unlikelyThreshold: async () => END_OF_TURN_THRESHOLD,
  supportsLanguage: async () => true,
  predictEndOfTurn: async ({ items }: llm.ChatContext) => {
    const last = items.at(-1);
    return endOfTurnProbability((last?.type === "message" && last.textContent) || "");
  },
};

class AudioTurnDetector extends inference.TurnDetector {
  readonly #latestWord: () => string;

  constructor(latestWord: () => string) {
    super({ version: "v1-mini" });
    this.#latestWord = latestWord;
  }

  override stream(): TurnDetectorStream {
    return new PredictionStream(this, this.#latestWord);
  }
}

const ignore = async (): Promise<void> => {};
const NO_TRANSPORT = {
  attach: ignore,
  run: ignore,
  runInference: ignore,
  pushFrame: ignore,
  flush: ignore,
  detach: ignore,
};

class PredictionStream extends inference.TurnDetectorStreamImpl {
  readonly #latestWord: () => string;

  constructor(detector: inference.TurnDetector, latestWord: () => string) {
    const opts = {
      sampleRate: 16_000,
      thresholds: new inference.ThresholdOptions(TURN_DETECTOR_MODEL_NAME, END_OF_TURN_THRESHOLD),
    };
    super({ detector, opts, model: TURN_DETECTOR_MODEL_NAME, cloudOpts: undefined, transport: NO_TRANSPORT });
    this.#latestWord = latestWord;
  }

  override predict(): ReturnType<TurnDetectorStream["predict"]> {
    const prediction: ReturnType<TurnDetectorStream["predict"]> = new Future();
    prediction.resolve({
      type: "eot_prediction",
      endOfTurnProbability: endOfTurnProbability(this.#latestWord()),
      lastSpeakingTimeMs: Date.now(),
    });
    return prediction;
  }

  override pushAudio(): void {}

  override flush(): void {}
}
