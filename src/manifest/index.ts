export type { Manifests } from "./build/manifests.ts";
export { ManifestCache } from "./load/cache.ts";
export { type Loaded, type LoadOptions, loadManifests } from "./load/load.ts";
export { directoryTree, type Tree } from "./read/tree.ts";
export type { Ground } from "./render/ground.ts";
