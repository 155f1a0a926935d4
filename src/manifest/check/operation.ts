import { compareQuantities } from "../../api/bodies/quantity.ts";
import type * as Written from "../../api/generated/operation.ts";
import { pointerTo } from "../../api/pointer.ts";
import { forEachRepeat, quote, type Report } from "../findings/report.ts";
import { checkHook } from "./hooks.ts";

/** What is wrong with an Operation whatever the other files say. */
export function checkOperation({ spec }: Written.Operation, report: Report): void {
  const { type, offline = [], online = [], resources: { requests = {}, limits = {} } = {} } = spec;
  if (type === "HorizontalScaling" && spec.replicas === undefined && offline.length + online.length === 0) {
    report("/spec", "MissingField", 'HorizontalScaling needs "replicas", "offline" or "online".');
  }
  if (type === "Run") {
    checkHook("run", spec, "/spec", report);
    if (!spec.instances && !spec.role) report("/spec", "MissingField", 'Run needs "instances" or "role".');
    if (spec.instances && spec.role) report("/spec/role", "InvalidValue", 'Give "instances" or "role", not both.');
  }
  online.forEach((name, index) => {
    if (offline.includes(name)) report(`/spec/online/${index}`, "InvalidValue", `${name} is also listed as offline.`);
  });
  if (type === "VerticalScaling" && Object.keys({ ...requests, ...limits }).length === 0) {
    report("/spec/resources", "MissingField", "spec.resources needs a request or a limit.");
  }
  for (const [side, quantities] of Object.entries({ requests, limits })) {
    for (const [name, value] of Object.entries(quantities)) {
      const pointer = pointerTo(`/spec/resources/${side}`, name);
      if (!RESOURCE_NAME.test(name))
        report(pointer, "UnknownValue", `${quote(name)} is no resource. Use "cpu" or "memory".`);
      else if (compareQuantities(value, 0) < 0) report(pointer, "InvalidValue", "A quantity must not be negative.");
      else if (Object.hasOwn(limits, name) && compareQuantities(value, limits[name]) > 0) {
        report(pointer, "InvalidValue", `The request for ${name} is above its limit.`);
      }
    }
  }
  if (type === "VolumeExpansion" && compareQuantities(spec.size, 0) <= 0) {
    report("/spec/size", "InvalidValue", "spec.size must be over 0.");
  }
  forEachRepeat(spec.fromBackup?.map((backup) => backup.volume) ?? [], (volume, index) =>
    report(`/spec/fromBackup/${index}`, "DuplicateName", `Volume ${quote(volume)} has two snapshots. Keep one.`),
  );
}

const RESOURCE_NAME = /^(cpu|memory|ephemeral-storage|hugepages-\w+|[-a-z\d.]+\/[-\w.]+)$/;
