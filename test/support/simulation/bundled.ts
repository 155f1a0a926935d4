// What `bundle.ts` bundles.
export { search } from "../explorer/search.ts";
export { explore, exploreMixed, failureOf, shrink } from "./explore.ts";
export { replay } from "./scenario.ts";
