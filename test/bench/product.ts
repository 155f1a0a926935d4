export { NO_WITNESS } from "../../src/api/observed.ts";
export { renderRecord } from "../../src/kubernetes/workload/record.ts";
export { loadManifests } from "../../src/manifest/index.ts";
export { emptyCluster, modelNode } from "../../src/model/cluster.ts";
export { forecast } from "../../src/model/index.ts";
export { Model } from "../../src/model/model.ts";
export { plan } from "../../src/plan/index.ts";
export { takeSnapshot } from "../../src/status/snapshot.ts";
