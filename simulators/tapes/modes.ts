export const TAPE_MODES = ["replay", "record", "rerecord", "live"] as const;

/** Only "replay" never calls a provider. "record" fills in what is missing, and "live" uses no tape. */
export type TapeMode = (typeof TAPE_MODES)[number];
