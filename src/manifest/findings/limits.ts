// docs/files.md states those that refuse an input.
export const MAX_FILE_BYTES = 32 * 1024 * 1024;
export const MAX_DEPTH = 200;
/** The values that aliases may add to one file, and the characters of their text. */
export const MAX_ALIASED_VALUES = 1_000_000;
export const MAX_ALIASED_TEXT = 64 * 1024 * 1024;
export const MAX_LINK_HOPS = 40;
export const MAX_SYNTAX_ERRORS = 10;
export const MAX_RENDER_SECONDS = 60;
export const MAX_RENDER_BYTES = 1024 * 1024 * 1024;
/** The different things that one release may look up. */
export const MAX_QUESTIONS = 1000;
/** A chart with its dependencies, unpacked. */
export const MAX_CHART_BYTES = 64 * 1024 * 1024;
export const MAX_CHART_FILES = 20_000;
