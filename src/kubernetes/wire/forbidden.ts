const DENIED =
  /cannot (\w+) resource "([^"]+)" in API group "([^"]*)" (?:in the namespace "([^"]+)"|at the cluster scope)/;
const READ = ["get", "list", "watch"];
const WRITE = ["create", "patch", "delete"];

/** pawl uses these verbs together, so a rule with only one of them would lead to the next refusal. */
function verbsWith(verb: string, resource: string): readonly string[] {
  if (resource === "pods/exec") return ["get", "create"];
  if (resource.includes("/")) return [verb];
  return [READ, WRITE].find((verbs) => verbs.includes(verb)) ?? [verb];
}

/** The server's refusal, with the rule that would lift it if RBAC is the cause. */
export function withRuleToAdd(message: string): string {
  const [, verb = "", resource = "", group, namespace] = DENIED.exec(message) ?? [];
  if (group === undefined) return message;
  const rule = `{apiGroups: ["${group}"], resources: [${resource}], verbs: [${verbsWith(verb, resource).join(", ")}]}`;
  return `${message}. Add the rule ${rule} to ${namespace ? `its Role in ${namespace}` : "its ClusterRole"}`;
}

/** For the kind of a declared object, which is written once it can be read. */
export function withWritesToo(message: string): string {
  return message.replace(`verbs: [${READ.join(", ")}]`, `verbs: [${[...READ, ...WRITE].join(", ")}]`);
}
