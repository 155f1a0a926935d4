// The build puts this first in the command: its CommonJS dependencies require Node's built-in modules.
import { createRequire } from "node:module";

globalThis.require = createRequire(import.meta.url);
