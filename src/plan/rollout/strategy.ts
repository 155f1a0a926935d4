import { compareQuantities } from "../../api/bodies/quantity.ts";
import type { Rule, Strategy } from "../../api/desired.ts";
import { extend } from "../../api/json.ts";
import type { FieldChange } from "../../api/path.ts";
import {
  changesInPlace,
  formatPath,
  isPodLabel,
  isResize,
  isVolumeSize,
  type Segment,
  segmentName,
} from "../../api/path.ts";
import type { Blueprint } from "../../api/record.ts";
import { whyNotResizable } from "../goal/resources.ts";
import { ruleFor, strength } from "../goal/rules.ts";
import { type Difference, diffBlueprints, fieldChange, leavesOf } from "./diff.ts";
import { variableReading } from "./downward.ts";

export type Method = Exclude<Strategy, "Reload" | "PauseAndDrain">;

/** How one instance gets from its blueprint to another. */
export interface Approach {
  readonly strategy: Strategy;
  /** How the change itself is made. Under PauseAndDrain it is Rolling or Progressive. */
  readonly method: Method;
  readonly field: string;
  readonly rule?: string;
  /** Why a resize takes a restart. */
  readonly fallback?: string;
  readonly resizes: boolean;
  /** Only a new instance can have the volumes that are asked for. */
  readonly needsNewVolumes: boolean;
  /** The changed fields that existing claims do not get. */
  readonly fixedInClaims: readonly string[];
  /** The names of the claim templates that go, and of those that come. */
  readonly droppedVolumes: readonly string[];
  readonly addedVolumes: readonly string[];
  readonly diff: readonly FieldChange[];
  /** The fields that asked for more than their default, as rules that go on holding. */
  readonly held: readonly Rule[];
}

interface Ruling {
  readonly path: readonly Segment[];
  readonly strategy: Strategy;
  readonly rule?: string;
  readonly raised: boolean;
  readonly fixedInClaim: boolean;
}

export interface Rulebook {
  readonly rules: readonly Rule[];
  /** From the upgrade in progress. They can only strengthen. */
  readonly held: readonly Rule[];
}

function rootOf(path: readonly Segment[]): string | undefined {
  return path[0] && segmentName(path[0]);
}

/** A field of a claim template that stays, as opposed to a whole volume that is added or dropped. */
function isInClaim({ path }: Difference): boolean {
  return rootOf(path) === "volumeClaimTemplates" && path.length > 2;
}

function grows({ path, before, after }: Difference): boolean {
  return isVolumeSize(path) && compareQuantities(after, before) > 0;
}

function isFixedInClaim(difference: Difference): boolean {
  return isInClaim(difference) && !grows(difference);
}

function judge(difference: Difference, path: readonly Segment[], { rules, held }: Rulebook): Ruling {
  const inClaim = isInClaim(difference);
  const fixedInClaim = isFixedInClaim(difference);
  // Config that is changed in place is no part of a blueprint, so a difference in config is one between copies.
  const inPlace = inClaim || (rootOf(path) === "template" && changesInPlace(path));
  const standard: Strategy = inClaim || isPodLabel(path) || isResize(path) ? "Direct" : "Rolling";
  const candidates = [ruleFor(rules, path, difference.path.length), ruleFor(held, path)];
  let ruling: Pick<Ruling, "strategy" | "rule"> = { strategy: standard };
  for (const [index, rule] of candidates.entries()) {
    if (!rule || (index > 0 && strength(rule.strategy) <= strength(ruling.strategy))) continue;
    if (rule.strategy === "Reload" || (rule.strategy === "Direct" && !inPlace)) continue;
    // No restart gives an existing claim another class or a smaller size.
    if (fixedInClaim && rule.strategy !== "Progressive") continue;
    ruling = { strategy: rule.strategy, rule: rule.path };
  }
  return extend(ruling, { path, fixedInClaim, raised: strength(ruling.strategy) > strength(standard) });
}

/** A claim's class and smaller size are judged by the claim itself, which may be older than its blueprint. */
function isJudgedByClaim(difference: Difference): boolean {
  const field = formatPath(difference.path.slice(2));
  return (
    isInClaim(difference) &&
    (field === "spec.storageClassName" || (isVolumeSize(difference.path) && !grows(difference)))
  );
}

/** `mismatches` are the fields in which the instance's claims differ from the target for good. */
export function chooseApproach(
  before: Blueprint,
  after: Blueprint,
  mismatches: readonly Difference[],
  rulebook: Rulebook,
): Approach {
  const differences = [...diffBlueprints(before, after).filter((one) => !isJudgedByClaim(one)), ...mismatches];
  const rulings = differences.flatMap((one) => leavesOf(one).map((leaf) => judge(one, leaf, rulebook)));
  const approach = combine(rulings, differences);
  const byDefault = approach.method === "Direct" ? rulings.filter(({ rule }) => rule === undefined) : [];
  const variable = byDefault.map(({ path }) => variableReading(after.template, path)).find(Boolean);
  const fallback =
    (approach.resizes ? whyNotResizable(before.template, after.template) : undefined) ??
    (variable && `the variable ${variable} reads it only at the start`);
  return fallback ? fallBack(approach, fallback) : approach;
}

/** With the old blueprint lost, any field may have changed, so the strongest rule decides. */
export function chooseBlindly({ rules, held }: Rulebook): Approach {
  const rulings = [{ path: "template", strategy: "Rolling" as const }, ...rules, ...held].map(
    ({ path, strategy }, index): Ruling => ({
      path: [{ key: "template" }],
      strategy,
      rule: index > 0 ? path : undefined,
      raised: false,
      fixedInClaim: false,
    }),
  );
  return combine(rulings, []);
}

function volumesAbsent(side: "before" | "after", differences: readonly Difference[]): readonly string[] {
  return differences.flatMap(({ path, [side]: value }) => {
    const [, volume, field] = path;
    return rootOf(path) === "volumeClaimTemplates" && volume && !field && value === undefined
      ? (segmentName(volume) ?? [])
      : [];
  });
}

function combine(rulings: readonly Ruling[], differences: readonly Difference[]): Approach {
  const strongest = rulings.reduce<Ruling | undefined>(
    (best, ruling) => (best && strength(best.strategy) >= strength(ruling.strategy) ? best : ruling),
    undefined,
  );
  const strategy = strongest?.strategy ?? "Direct";
  const progressive = rulings.filter((ruling) => ruling.strategy === "Progressive");
  const method = progressive.length > 0 ? "Progressive" : strategy === "Direct" ? "Direct" : "Rolling";
  const held = new Map(rulings.filter(({ raised }) => raised).map((one) => [formatPath(one.path), one.strategy]));
  return {
    strategy,
    method,
    field: strongest ? formatPath(strongest.path) : "template",
    rule: strongest?.rule,
    resizes: method === "Direct" && rulings.some(({ path }) => isResize(path)),
    needsNewVolumes: progressive.some(({ fixedInClaim }) => fixedInClaim),
    fixedInClaims: differences.filter(isFixedInClaim).map(({ path }) => formatPath(path)),
    droppedVolumes: volumesAbsent("after", differences),
    addedVolumes: volumesAbsent("before", differences),
    diff: differences.map(fieldChange),
    held: [...held].map(([path, raised]) => ({ path, strategy: raised, includeSubfields: true })),
  };
}

/** The same change by a restart, because it cannot be made in place. */
export function fallBack(approach: Approach, why: string): Approach {
  const field = approach.diff.find(({ path }) => path.includes(".resources"))?.path ?? approach.field;
  return { ...approach, strategy: "Rolling", method: "Rolling", field, rule: undefined, resizes: false, fallback: why };
}

export function onlyRelabels({ method, resizes }: Approach): boolean {
  return method === "Direct" && !resizes;
}
