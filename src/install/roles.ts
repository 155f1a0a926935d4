import { canonicalJson, compareText } from "../api/json.ts";
import type { Permission, PolicyRule } from "../api/permissions.ts";
import { toYaml } from "../manifest/read/yaml.ts";

const RBAC = "rbac.authorization.k8s.io";

export interface Account {
  readonly namespace: string;
  readonly name: string;
}

/** The daemon's ServiceAccount, a Role for each namespace and a ClusterRole for the rest, with their bindings. */
export function rolesText(account: Account, permissions: readonly Permission[], command: string): string {
  const namespaces = [...new Set(permissions.map(({ namespace }) => namespace))].sort();
  const documents = namespaces.flatMap((namespace) => {
    const kind = namespace ? "Role" : "ClusterRole";
    // Two state namespaces may each have a daemon of this name.
    const name = account.namespace === "pawl-system" ? account.name : `${account.name}.${account.namespace}`;
    const metadata = namespace ? { name, namespace } : { name };
    const rules = merged(permissions.filter((one) => one.namespace === namespace)).map(
      ({ rule, reason }, index, all) =>
        `${reason === all[index - 1]?.reason ? "" : `  # ${reason.replace(/\s+/g, " ")}\n`}  - ${toYaml(rule, true)}`,
    );
    const binding = {
      roleRef: { apiGroup: RBAC, kind, name },
      subjects: [{ kind: "ServiceAccount", ...account }],
    };
    return [
      `${toYaml({ apiVersion: `${RBAC}/v1`, kind, metadata })}rules:\n${rules.join("")}`,
      toYaml({ apiVersion: `${RBAC}/v1`, kind: `${kind}Binding`, metadata, ...binding }),
    ];
  });
  const heading = `# Written by: ${command}\n# Run that again when the repository needs more. It replaces this file.\n`;
  return (
    heading + [toYaml({ apiVersion: "v1", kind: "ServiceAccount", metadata: account }), ...documents].join("---\n")
  );
}

/** Leaves out what another rule allows, and joins the rules that differ only in the objects or resources they name. */
function merged(permissions: readonly Permission[]): readonly Permission[] {
  const distinct = [...new Map(permissions.toReversed().map((one) => [canonicalJson(one.rule), one])).values()];
  const needed = distinct
    .reverse()
    .filter((one) => !distinct.some((other) => other !== one && covers(other.rule, one.rule)));
  const joined = new Map<string, Permission>();
  for (const one of needed) {
    const field = one.rule.resourceNames ? "resourceNames" : "resources";
    const key = canonicalJson([one.reason, field, { ...one.rule, [field]: undefined }]);
    const names = [...new Set([...(joined.get(key)?.rule[field] ?? []), ...(one.rule[field] ?? [])])].sort(compareText);
    joined.set(key, names.length > 0 ? { ...one, rule: { ...one.rule, [field]: names } } : one);
  }
  const reasons = [...new Set(permissions.map(({ reason }) => reason))];
  return [...joined.values()].sort((a, b) => reasons.indexOf(a.reason) - reasons.indexOf(b.reason));
}

/** Of two rules that allow the same, neither covers the other. */
function covers(wide: PolicyRule, narrow: PolicyRule): boolean {
  const includes = (outer: PolicyRule, inner: PolicyRule): boolean =>
    !outer.resourceNames &&
    (["apiGroups", "resources", "nonResourceURLs", "verbs"] as const).every((field) =>
      (inner[field] ?? []).every((each) => outer[field]?.includes(each)),
    );
  return includes(wide, narrow) && !includes(narrow, wide);
}
