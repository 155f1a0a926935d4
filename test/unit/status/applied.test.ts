import { expect, it } from "vitest";
import { applierOf } from "../../../src/kubernetes/workload/applier.ts";
import { appliedElsewhere } from "../../../src/status/applied.ts";

const HELM = { "meta.helm.sh/release-name": "orders" };
const flux = (group) => ({
  [`${group}.toolkit.fluxcd.io/name`]: "orders",
  [`${group}.toolkit.fluxcd.io/namespace`]: "flux",
});

/** The managers wrote the template in this order. */
function undoAfter(managers, metadata) {
  const managedFields = managers.map((manager, second) => ({
    manager,
    time: `2026-01-01T00:00:0${second}Z`,
    fieldsV1: { "f:spec": { "f:template": {} } },
  }));
  const appliedBy = applierOf({ metadata: { namespace: "shop", managedFields, ...metadata } });
  const record = { instances: [{ readyRevision: "db-old" }], targets: [], revisions: {} };
  return appliedElsewhere({ namespace: "shop", record, statefulSet: { name: "db", updateHash: "db-new", appliedBy } })
    ?.undo;
}

it.each([
  [["helm"], { annotations: HELM }, "helm rollback orders --namespace shop"],
  [["helm", "kubectl-set"], { annotations: HELM }, "kubectl rollout undo statefulset/db --namespace shop"],
  [["helm", "pawl"], { annotations: HELM }, undefined],
  [
    ["helm-controller"],
    { annotations: HELM, labels: flux("helm") },
    "flux reconcile helmrelease orders --namespace flux --with-source",
  ],
  [
    ["kustomize-controller"],
    { labels: flux("kustomize") },
    "flux reconcile kustomization orders --namespace flux --with-source",
  ],
  [
    ["argocd-controller"],
    { annotations: { "argocd.argoproj.io/tracking-id": "orders:apps/StatefulSet:shop/db" } },
    "argocd app sync orders",
  ],
])("the way back from a template of %j", (managers, metadata, command) => {
  expect(undoAfter(managers, metadata)?.split("then: ").at(-1)).toBe(command);
});
