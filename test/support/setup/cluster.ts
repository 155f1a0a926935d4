import { startCluster } from "../cluster/index.ts";
import { setupTier } from "./tier.ts";

export default setupTier("the tests on a real control plane", "TEST_CLUSTER_DIR", startCluster);
