/** One character of the blocks that Unicode keeps for scripts that are written from right to left, as a pattern. */
export const RIGHT_TO_LEFT = String.raw`[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]`;
