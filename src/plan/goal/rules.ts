import type { Rule, Strategy } from "../../api/desired.ts";
import { memoised } from "../../api/memo.ts";
import { isWithin, parsePath, type Segment, segmentName } from "../../api/path.ts";

const STRENGTH: readonly Strategy[] = ["Direct", "Reload", "Rolling", "Progressive", "PauseAndDrain"];

export function strength(strategy: Strategy): number {
  return STRENGTH.indexOf(strategy);
}

/** A trailing `[]` adds nothing to a rule that covers all below it, and a list of scalars changes as a whole. */
const patternOf = memoised((rule: Rule): readonly Segment[] => {
  const pattern = parsePath(rule.path) ?? [];
  const last = pattern.at(-1);
  return rule.includeSubfields && last && segmentName(last) === undefined ? pattern.slice(0, -1) : pattern;
});

/**
 * The most specific rule for a changed field: the longest path, then the one that names the most items, then the
 * strongest. `depth` is the length of the topmost path that appeared or disappeared along with the field.
 */
export function ruleFor(rules: readonly Rule[], path: readonly Segment[], depth = path.length): Rule | undefined {
  const ranked = rules.flatMap((rule) => {
    const pattern = patternOf(rule);
    if (!isWithin(path, pattern) || (!rule.includeSubfields && depth > pattern.length)) return [];
    return [{ rule, length: pattern.length, named: pattern.filter((segment) => segmentName(segment)).length }];
  });
  ranked.sort(
    (a, b) => b.length - a.length || b.named - a.named || strength(b.rule.strategy) - strength(a.rule.strategy),
  );
  return ranked[0]?.rule;
}
