export { cacheSecret } from "./cache.ts";
export { editsSince } from "./edits.ts";
export { GitFailure, maskCredentials } from "./failure.ts";
export { ignoredPaths } from "./ignored.ts";
export { openRepository } from "./open.ts";
export type * from "./repository.ts";
export { createSender, type HttpResponse, type Send } from "./request.ts";
export { sameFiles } from "./written-branch.ts";
