/** Model calls in one turn, after which the model must answer without tools. Real models have taken 26. */
export const MAX_MODEL_CALLS_PER_TURN = 50;
/** Tries at one model call, and the pause before the second, which then doubles. */
export const MAX_MODEL_ATTEMPTS = 3;
export const INITIAL_RETRY_PAUSE_MS = 250;
/** Handoffs and delegations in a row with no caller turn between them. */
export const MAX_TRANSITIONS_PER_TURN = 100;
/** Frames on the stack. */
export const MAX_STACK_DEPTH = 32;
/** Times that one run of a group may go back. */
export const MAX_GO_BACKS_PER_GROUP = 5;
