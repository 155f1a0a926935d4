import { execFileSync } from "node:child_process";
import { chmodSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { type Api, at } from "./api.ts";
import { control } from "./controller.ts";

const PROVISIONER = "test.pawl.dev/host-path";

/** The annotation of a VolumeSnapshot that names the folder with its data. With none, it is empty. */
export const SNAPSHOT_FOLDER = "test.pawl.dev/folder";

const CLASSES = [
  {
    metadata: { name: "standard", annotations: { "storageclass.kubernetes.io/is-default-class": "true" } },
    allowVolumeExpansion: true,
  },
  { metadata: { name: "fast" }, allowVolumeExpansion: true },
  { metadata: { name: "fixed" }, allowVolumeExpansion: false },
  { metadata: { name: "local" }, allowVolumeExpansion: true, volumeBindingMode: "WaitForFirstConsumer" },
];

// With no status subresource, a test creates a snapshot that is ready, or not, in one request.
const SNAPSHOTS = {
  metadata: {
    name: "volumesnapshots.snapshot.storage.k8s.io",
    annotations: { "api-approved.kubernetes.io": "unapproved, a stand-in for tests" },
  },
  spec: {
    group: "snapshot.storage.k8s.io",
    scope: "Namespaced",
    names: { kind: "VolumeSnapshot", plural: "volumesnapshots" },
    versions: [
      {
        name: "v1",
        served: true,
        storage: true,
        schema: { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } },
      },
    ],
  },
};

/** Provisions, expands and deletes hostPath volumes under `root`. `isHeld(claim)` keeps a claim as it is. */
export async function startStorage(api: Api, root: string, signal: AbortSignal, isHeld = (_claim) => false) {
  await api.create(at("customresourcedefinitions"), SNAPSHOTS);
  for (const spec of CLASSES) await api.create(at("storageclasses"), { ...spec, provisioner: PROVISIONER });

  async function provision(claim) {
    const { namespace, name, uid, annotations } = claim.metadata;
    const volume = `pvc-${uid}`;
    if (await api.get(at("persistentvolumes", "", volume))) return;
    const path = join(root, volume);
    if (claim.spec.dataSource?.kind === "VolumeSnapshot") {
      const snapshot = await api.get(at("volumesnapshots", namespace, claim.spec.dataSource.name));
      if (!snapshot?.status?.readyToUse) throw new Error("the snapshot is not ready");
      const folder = snapshot.metadata.annotations?.[SNAPSHOT_FOLDER];
      if (folder) execFileSync("cp", ["--archive", "--no-target-directory", folder, path]);
    }
    mkdirSync(path, { recursive: true });
    chmodSync(path, 0o777);
    const node = annotations["volume.kubernetes.io/selected-node"];
    const onNode = { matchExpressions: [{ key: "kubernetes.io/hostname", operator: "In", values: [node] }] };
    await api.create(at("persistentvolumes"), {
      metadata: { name: volume, annotations: { "pv.kubernetes.io/provisioned-by": PROVISIONER } },
      spec: {
        capacity: { storage: claim.spec.resources.requests.storage },
        accessModes: claim.spec.accessModes,
        storageClassName: claim.spec.storageClassName,
        persistentVolumeReclaimPolicy: "Delete",
        claimRef: { apiVersion: "v1", kind: "PersistentVolumeClaim", namespace, name, uid },
        hostPath: { path },
        nodeAffinity: node && { required: { nodeSelectorTerms: [onNode] } },
      },
    });
  }

  async function expand({ metadata, spec, status }) {
    const capacity = { storage: spec.resources.requests.storage };
    if (status.capacity?.storage === capacity.storage) return;
    await api.patch(at("persistentvolumes", "", spec.volumeName), { spec: { capacity } });
    await api.patch(`${at("persistentvolumeclaims", metadata.namespace, metadata.name)}/status`, {
      metadata: { resourceVersion: metadata.resourceVersion },
      status: { capacity },
    });
  }

  await control(api, at("persistentvolumes"), signal, async ({ metadata, spec, status }) => {
    const ours = metadata.annotations?.["pv.kubernetes.io/provisioned-by"] === PROVISIONER;
    if (!ours || status.phase !== "Released" || spec.persistentVolumeReclaimPolicy !== "Delete") return;
    rmSync(join(root, metadata.name), { recursive: true, force: true });
    await api.delete(at("persistentvolumes", "", metadata.name));
  });
  return control(api, at("persistentvolumeclaims"), signal, async (claim) => {
    const ours = claim.metadata.annotations?.["volume.kubernetes.io/storage-provisioner"] === PROVISIONER;
    if (!ours || claim.metadata.deletionTimestamp || isHeld(claim)) return;
    if (!claim.spec.volumeName) await provision(claim);
    else if (claim.status.phase === "Bound") await expand(claim);
  });
}
