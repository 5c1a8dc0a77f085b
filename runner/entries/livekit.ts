export { livekit } from "../../engine/adapters/livekit/adapter.ts";
export type { LivekitOptions } from "../../engine/adapters/livekit/agent-program.ts";
