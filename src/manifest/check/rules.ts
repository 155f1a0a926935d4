import { configReferences, frozenReferences } from "../../api/bodies/references.ts";
import type { Rule, Workload } from "../../api/desired.ts";
import { objectsAt, own } from "../../api/json.ts";
import { admitsDirect, formatPath, parsePath, type Segment, segmentName } from "../../api/path.ts";
import type { Schema } from "../../api/schema.ts";
import { claimTemplateName } from "../build/merge.ts";
import { forEachRepeat, quote, type Report } from "../findings/report.ts";
import { suggestion } from "../findings/suggest.ts";
import { CLAIM, POD_TEMPLATE, resolve } from "../parse/schema.ts";
import { noRoomForTrial } from "./pools.ts";
import { namesOf, poolsInUse } from "./templates.ts";

const ROOT: Schema = {
  properties: { template: POD_TEMPLATE, volumeClaimTemplates: { items: CLAIM }, config: { additionalProperties: {} } },
};

/** No restart changes these in a claim that exists. */
const FIXED_IN_CLAIM = ["storageClassName", "accessModes", "volumeMode"];

/** `newFields` are those that the templates use although the schema lacks them. */
export function checkRules(workload: Workload, newFields: readonly string[], report: Report): void {
  const { rules } = workload.rollout;
  const pointerOf = (index: number) => `/spec/rollout/rules/${index}`;
  forEachRepeat(
    rules.map(({ path, includeSubfields }) => `${includeSubfields} ${path}`),
    (_, index) => report(`${pointerOf(index)}/path`, "DuplicateName", "An earlier rule has the same path. Keep one."),
  );
  rules.forEach((rule, index) => {
    const atRule: Report = (below, ...rest) => report(pointerOf(index) + below, ...rest);
    const path = parsePath(rule.path);
    const fault = path
      ? pathFault(path, newFields)
      : `${quote(rule.path)} is no path. Write one like template.spec.containers[].image.`;
    if (fault) {
      atRule("/path", "UnknownPath", fault);
    } else if (path) {
      if (workload.statefulSet === undefined) checkItemName(workload, path, atRule);
      checkStrategy(workload, rule, path, atRule);
    }
  });
}

function pathFault(path: readonly Segment[], newFields: readonly string[]): string | undefined {
  let schema: Schema | undefined = ROOT;
  for (const [index, segment] of path.entries()) {
    const { properties, items, additionalProperties }: Schema = resolve(schema) ?? {};
    const name = segmentName(segment);
    const above = formatPath(path.slice(0, index));
    if (items && "key" in segment)
      return `${above} is a list. Write ${above}[] for every item, or ${above}[name] for one.`;
    schema = items ?? (additionalProperties || own(properties, name ?? ""));
    if (schema) continue;
    if (!properties) return `${above} has nothing below it.`;
    if (name === undefined) return `${above} is no list. Remove the [].`;
    if (newFields.includes(name)) return undefined;
    const hint = suggestion(name, Object.keys(properties));
    return index === 0
      ? `A path cannot start with ${quote(name)}.${hint}`
      : `${above} has no field ${quote(name)}.${hint}`;
  }
  return undefined;
}

/** Only a warning, since a rule may be about something that this very commit removes. */
function checkItemName({ pools }: Workload, path: readonly Segment[], report: Report): void {
  const lists = new Map<string, readonly string[]>([
    ["config", pools.flatMap((pool) => configReferences(pool.template).map((reference) => reference.name))],
    ["volumeClaimTemplates", pools.flatMap((pool) => pool.volumes.map(claimTemplateName))],
    ...["containers", "initContainers", "volumes"].map(
      (list) =>
        [`template.spec.${list}`, pools.flatMap((pool) => namesOf(objectsAt(pool.template, "spec", list)))] as const,
    ),
  ]);
  path.forEach((segment, index) => {
    const list = formatPath(path.slice(0, index));
    const [names, name] = [lists.get(list), segmentName(segment)];
    if (!names || name === undefined || names.includes(name)) return;
    const message = `This rule matches nothing: there is no ${quote(name)} in ${list}.${suggestion(name, names)}`;
    report("/path", "UnusedRule", message, "warning");
  });
}

function checkStrategy(workload: Workload, { strategy }: Rule, path: readonly Segment[], report: Report): void {
  const [root, item, , field] = path.map(segmentName);
  const tooWeak = (message: string) => report("/strategy", "StrategyTooWeak", message);
  if (strategy === "Direct" && !admitsDirect(path)) {
    const stronger = root === "volumeClaimTemplates" ? "Progressive" : "Rolling";
    tooWeak(`Kubernetes cannot change ${formatPath(path)} under a running Pod. Use ${stronger}.`);
  }
  if (strategy === "Reload" && root !== "config")
    tooWeak("Only a ConfigMap or Secret can be reloaded. Use a path such as config[settings], or Rolling.");
  if (strategy === "Reload" && !workload.hooks.reload)
    report("/strategy", "MissingHook", "Reload needs a reload hook, which makes the process read its files again.");
  if (strategy === "Rolling" && root === "volumeClaimTemplates" && FIXED_IN_CLAIM.includes(field ?? "")) {
    tooWeak(`A restart cannot change a claim's ${field}. Use Progressive.`);
  }
  const frozen = workload.pools.flatMap((pool) => frozenReferences(pool.template));
  if (
    (strategy === "Direct" || strategy === "Reload") &&
    root === "config" &&
    frozen.some((reference) => reference.name === item)
  ) {
    tooWeak(`The Pod reads ${item} through environment variables or a subPath, which never see a change. Use Rolling.`);
  }
  if (strategy === "Progressive") {
    const reason = poolsInUse(workload)
      .map((pool) => noRoomForTrial(workload, pool))
      .find(Boolean);
    if (reason)
      report("/strategy", "NoRoomForTrial", `Progressive starts a new instance beside the old one, but ${reason}.`);
  }
}

export function checkReload(workload: Workload, report: Report): void {
  if (workload.hooks.reload && !workload.rollout.rules.some(({ strategy }) => strategy === "Reload"))
    report("/spec/hooks/reload", "UnusedRule", "With no rule that has strategy Reload, reload never runs.", "warning");
}
