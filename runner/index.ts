export { type AppAnswer, type AppContext, type AppOptions, app } from "../engine/adapters/app/adapter.ts";
export { type HttpAgentOptions, httpAgent } from "../engine/adapters/http/adapter.ts";
export { type CallerWords, type TurnContext, type TurnTaker, turnByTurn } from "../engine/adapters/turn-by-turn.ts";
export {
  type AgentOptions,
  agent,
  type HarnessOptions,
  harness,
  type TaskGroupOptions,
  type TaskOptions,
  type ToolOptions,
  task,
  taskGroup,
  tool,
} from "../engine/agents/define.ts";
export type {
  Agent,
  AnyState,
  Context,
  Harness,
  Hook,
  Mode,
  Stage,
  Task,
  TaskGroup,
  Tool,
  Tools,
} from "../engine/agents/definitions.ts";
export { TaskGroupError } from "../engine/agents/group.ts";
export { patterns, type Team } from "../engine/agents/patterns.ts";
export type { Adapter, Capabilities, Connection } from "../engine/host/adapter.ts";
export { History } from "../engine/host/history.ts";
export type { Host, Question } from "../engine/host/host.ts";
export type { Line } from "../engine/host/line.ts";
export type { Middleware } from "../engine/host/middleware.ts";
export type { ModelRequest, ModelResponse, Responder, ToolSpec } from "../engine/host/model.ts";
export type { Answer } from "../engine/host/model-log.ts";
export type { Caller, Model, Scope } from "../engine/host/scope.ts";
export type { ScriptProgress } from "../engine/host/script-progress.ts";
export { END_CAUSES, Stack } from "../engine/host/stack.ts";
export type { CaughtCall, StandIn, StandIns } from "../engine/host/stand-in.ts";
export { ToolLog } from "../engine/host/tool-log.ts";
export type { SpeechFault, Voice } from "../engine/host/voice.ts";
export type { Observations } from "../engine/scenario/observations.ts";
export type { Basis, Perturbation } from "../engine/scenario/perturbation.ts";
export type { RunResult } from "../engine/scenario/result.ts";
export { type Scenario, type ScenarioOptions, scenario } from "../engine/scenario/scenario.ts";
export { type LiveSession, type SessionOptions, session } from "../engine/scenario/session.ts";
export type { Playback, Setup } from "../engine/scenario/setup.ts";
export type { Always, Rule } from "../engine/scoring/always/schema.ts";
export type { Check } from "../engine/scoring/check.ts";
export type { ScorableCheck, ScoreEntry, ScoreFunction, ScoreResult } from "../engine/scoring/custom-scores.ts";
export type { Expectation, ExpectationInput } from "../engine/scoring/expect/schema.ts";
export type { Score } from "../engine/scoring/grade.ts";
export type {
  FinishReason,
  ModelResponded,
  ModelSettings,
  TextPart,
  ToolDefinition,
  ToolErrorKind,
  TraceEvent,
  Transition,
  Usage,
} from "../engine/trace/events.ts";
export { BenchError, type Failure, type FailureCode, type Verdict } from "../engine/trace/failure.ts";
export type { HistoryItem } from "../engine/trace/history-item.ts";
export type { Json } from "../engine/trace/json.ts";
export { type ModelCall, modelCallsOf } from "../engine/trace/model-calls.ts";
export type { Pattern } from "../engine/trace/pattern-estimate.ts";
export type { Spending } from "../engine/trace/spend.ts";
export type { StateSnapshot } from "../engine/trace/state-snapshot.ts";
export type { Call, Message, Thread } from "../engine/trace/thread.ts";
export type { Trace } from "../engine/trace/trace.ts";
export type { LatencyParts, Turn } from "../engine/trace/turns.ts";
export type { Run, ToolCall, Utterance } from "../engine/trace/views.ts";
export { Cancellation, Cancelled } from "../engine/world/cancellation.ts";
export type { Clock } from "../engine/world/clock.ts";
export type { Random } from "../engine/world/random.ts";
export { mishear } from "../simulators/callers/mishear.ts";
export { script } from "../simulators/callers/script.ts";
export type { StepInput } from "../simulators/callers/script-steps.ts";
export { type SimulatedCallerOptions, simulatedCaller } from "../simulators/callers/simulated.ts";
export { faultyModel, faultyTool, type ModelFault, type ToolFault } from "../simulators/faults/faulty.ts";
export { judge } from "../simulators/judge.ts";
export { type AppModel, appModel } from "../simulators/live/app-model.ts";
export { type LiveModel, liveModel } from "../simulators/live/live-model.ts";
export type { AppModelOptions, Endpoint, LiveOptions } from "../simulators/live/options.ts";
export {
  type CallStep,
  call,
  type ModelFunction,
  type ModelStep,
  scriptedModel,
} from "../simulators/models/scripted.ts";
export { type PlannedTurn, type Recast, recast } from "../simulators/recast.ts";
export { type TranscriptMessage, transcripts } from "../simulators/transcript.ts";
export { priceUsage, type TokenCounts } from "../simulators/usage/prices.ts";
export { type JudgeAgreementOptions, judgeAgreement } from "./labels/judge-agreement.ts";
export type { Label } from "./labels/label.ts";
export { type PlaybackOptions, playback } from "./logs/playback.ts";
export { type RunOptions, run } from "./run/run.ts";
export { skipFile } from "./run/skip.ts";
export type { CallTurn, TurnExpectationInput } from "./run/start/call-turn.ts";
export { type OpenCall, start } from "./run/start/start.ts";
