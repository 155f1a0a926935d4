// Each instance has a StatefulSet of its own, so the Pod of db-2 is db-2-0, with the index 0. What was written for one
// StatefulSet is accepted by the server and then does the wrong thing.

import { configReferences } from "../../api/bodies/references.ts";
import type { Workload } from "../../api/desired.ts";
import type { Diagnostic } from "../../api/diagnostic.ts";
import { type Json, stringMapAt } from "../../api/json.ts";
import { LABELS } from "../../api/names.ts";
import type { DeclaredObject } from "../../api/objects.ts";
import { pointerTo } from "../../api/pointer.ts";
import type { Manifests } from "../build/manifests.ts";
import { type Report, reporter } from "../findings/report.ts";
import { mayBeInstance } from "./pools.ts";
import { maySelect } from "./selector.ts";
import { poolsInUse } from "./templates.ts";

const POD_NAME = "statefulset.kubernetes.io/pod-name";
const POD_INDEX = "apps.kubernetes.io/pod-index";
const OR_ADOPT = "or keep your StatefulSet and name it in spec.statefulSet";
const USE_ORDINAL = `which is 0 for every instance. Read PAWL_ORDINAL, ${OR_ADOPT}.`;

/** As shells do it: `${HOSTNAME##*-}`, `$(hostname) =~ -([0-9]+)$`, `hostname | rev | cut -d-`, `$HOSTNAME = db-0`. */
const CUTS_ORDINAL =
  /(hostname|pod_?name)(##\*-|: ?-1\b|[^\n;]{0,12}(=~[^\n;]{0,40}\[0-9\]|\|\s*(rev|(cut|awk) -[dF] ?\W?-|(grep|sed)[^\n;|]{0,30}(0-9|\*-))|==? *"?[\w*-]*-0\b))/i;

export function checkPodNames({ workloads, objects }: Manifests, diagnostics: Diagnostic[]): void {
  const scripts = objects.filter(
    ({ kind, body }) => kind === "ConfigMap" && Object.values(stringMapAt(body, "data")).some(cutsOrdinal),
  );
  const services = objects.filter(({ kind, body }) => {
    const selector = kind === "Service" ? stringMapAt(body, "spec", "selector") : {};
    return POD_NAME in selector || POD_INDEX in selector;
  });
  for (const workload of scripts.length + services.length > 0 ? workloads : []) {
    const isNear = ({ namespace }: DeclaredObject) => namespace === workload.namespace;
    for (const service of services.filter(isNear)) checkService(service, workload, diagnostics);
    const read = poolsInUse(workload).flatMap(({ template }) => configReferences(template));
    for (const { name, origin } of scripts.filter(isNear)) {
      if (!read.some((reference) => reference.kind === "ConfigMap" && reference.name === name)) continue;
      const message = `A script in ConfigMap ${name}, which ${workload.name} reads, takes the number from its Pod's name, ${USE_ORDINAL}`;
      reporter(origin, diagnostics)("", "PodOrdinal", message, "warning");
    }
  }
}

function cutsOrdinal(text: string): boolean {
  return CUTS_ORDINAL.test(text);
}

function checkService({ name, body, origin }: DeclaredObject, workload: Workload, diagnostics: Diagnostic[]): void {
  const { [POD_NAME]: pod, [POD_INDEX]: index, ...matchLabels } = stringMapAt(body, "spec", "selector");
  if (!maySelect({ matchLabels }, workload) || LABELS.instance in matchLabels) return;
  if (pod === undefined ? Object.keys(matchLabels).length === 0 : !mayBeInstance(workload, pod)) return;
  const instance = pod ?? `${workload.name}-${index}`;
  const message = `Service ${name} selects by ${pod ? POD_NAME : POD_INDEX}, but the Pod of instance ${instance} is ${instance}-0, with the index 0. Select ${LABELS.instance}: ${instance}, ${OR_ADOPT}.`;
  reporter(origin, diagnostics)("", "PodOrdinal", message, "warning");
}

/** The same for the texts of a Workload's own manifest. */
export function checkOrdinalUse(value: Json | undefined, pointer: string, report: Report): void {
  if (typeof value === "object" && value !== null) {
    for (const [key, member] of Object.entries(value)) checkOrdinalUse(member, pointerTo(pointer, key), report);
  } else if (typeof value === "string" && pointer.endsWith("/fieldPath") && value.includes(POD_INDEX)) {
    report(pointer, "PodOrdinal", `This reads ${POD_INDEX}, ${USE_ORDINAL}`, "warning");
  } else if (typeof value === "string" && cutsOrdinal(value)) {
    report(pointer, "PodOrdinal", `This takes the number from the Pod's name, ${USE_ORDINAL}`, "warning");
  }
}
