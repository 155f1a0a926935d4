import { at, stringAt } from "../../api/json.ts";
import { groupOf } from "../../api/objects.ts";
import { refTo } from "../../api/schema.ts";
import { quote } from "../findings/report.ts";
import { closest } from "../findings/suggest.ts";
import { schemaFaults } from "../parse/faults.ts";
import { builtInKind, explainKind, isBuiltInGroup, OWN_KINDS } from "../parse/kinds.ts";
import type { Manifest } from "../parse/manifest.ts";
import { type ReadOptions, reportDoubt, reportFaults } from "../parse/options.ts";
import { builtInValidator } from "../parse/validators.ts";
import { checkConfigData } from "./config-data.ts";
import { checkAnnotations, checkLabels } from "./metadata.ts";
import { checkRepeats } from "./repeats.ts";

/** Checks a manifest of any kind but pawl's own. */
export async function checkObject(manifest: Manifest, options: ReadOptions): Promise<void> {
  const { apiVersion, kind, body, report } = manifest;
  if (groupOf(apiVersion) === "kustomize.config.k8s.io") {
    report("/kind", "Kustomization", "kustomize reads only a file named kustomization.yaml. Rename this one.");
    return;
  }
  const known = builtInKind(apiVersion, kind);
  if (known) {
    const faults = schemaFaults(await builtInValidator(known.definition), refTo(known.definition), body);
    reportFaults(faults, options, report);
    checkRepeats(manifest, refTo(known.definition));
    checkConfigData(manifest);
  } else {
    checkUnknownKind(manifest, options);
  }

  const name = stringAt(body, "metadata", "name");
  if (!name) {
    const generated = at(body, "metadata", "generateName") === undefined ? "" : " generateName works only for hooks.";
    // The schema has spoken about a name that is no text.
    if (!known || !at(body, "metadata", "name")) {
      report("/metadata/name", "MissingField", `This ${kind} needs metadata.name, as text.${generated}`);
    }
    return;
  }
  if (/[/%]|^\.\.?$/.test(name)) report("/metadata/name", "InvalidValue", `${quote(name)} cannot be an object's name.`);
  const written = stringAt(body, "metadata", "namespace");
  if (written && !/^[a-z\d]([-a-z\d]{0,61}[a-z\d])?$/.test(written)) {
    const message = `metadata.namespace must be lower-case letters, digits and inner hyphens, not ${quote(written)}.`;
    report("/metadata/namespace", "InvalidValue", message);
  }
  checkAnnotations(manifest);
  checkLabels(at(body, "metadata", "labels"), "/metadata/labels", report);
}

function checkUnknownKind({ apiVersion, kind, report }: Manifest, options: ReadOptions): void {
  if (OWN_KINDS.includes(kind) && closest(apiVersion, ["pawl.dev/v1", "pawl/v1", "v1"])) {
    report("/apiVersion", "UnknownKind", `There is no ${kind} in ${quote(apiVersion)}. Did you mean "pawl.dev/v1"?`);
  } else if (isBuiltInGroup(apiVersion)) {
    const fault = explainKind(apiVersion, kind);
    if (fault.code === "RemovedApiVersion") report(fault.pointer, fault.code, fault.message);
    else reportDoubt(fault, options, report);
  }
}
