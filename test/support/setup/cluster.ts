import { startCluster } from "../cluster/index.ts";
import { setupTier } from "./tier.ts";

export default setupTier("the tests on a real control plane", "TEST_CLUSTER_DIR", () => {
  // The tests keep every core busy, so a Go program gains nothing from threads that spin in search of work.
  process.env.GOMAXPROCS ??= "1";
  return startCluster();
});
