// kustomize renames a reference only where a whole field is one name. A Workload is also named in lists, with its
// namespace, and inside the names of its instances, so those references are followed here.

import { configReferences } from "../../../api/bodies/references.ts";
import { at, isList, isObject, type Json, type JsonObject, objectAt, objectsAt, stringAt } from "../../../api/json.ts";
import { ANNOTATIONS, LABELS } from "../../../api/names.ts";
import { changeAt, mapText } from "../json-tree.ts";

const EARLIER = "pawl-earlier-";

/** A patch that makes each of pawl's objects note its name as it enters a layer. */
export function noteNames(layer: number): JsonObject {
  const patch = JSON.stringify([{ op: "copy", from: "/metadata", path: `/${EARLIER}${layer}` }]);
  return { target: { group: "pawl.dev" }, patch };
}

interface Name {
  readonly namespace: string;
  readonly name: string;
}

interface Renamed extends Name {
  readonly object: Json;
  /** Each name that it has had, its last included. */
  readonly history: readonly Name[];
}

/** The objects without their notes, and with each reference to an earlier name brought up to date. */
export function followRenames(objects: readonly Json[], defaultNamespace: string): Json[] {
  const nameOf = (metadata: Json | undefined): Name => ({
    namespace: stringAt(metadata, "namespace") ?? defaultNamespace,
    name: stringAt(metadata, "name") ?? "",
  });
  const ours = objects.filter((object) => at(object, "apiVersion") === "pawl.dev/v1");
  const known = ours.map((object) => {
    const notes = Object.entries(objectAt(object)).filter(([key]) => key.startsWith(EARLIER) || key === "metadata");
    return { ...nameOf(at(object, "metadata")), object, history: notes.map(([, metadata]) => nameOf(metadata)) };
  });
  return objects.map((object) => {
    if (!isObject(object)) return object;
    const bare = Object.fromEntries(Object.entries(object).filter(([key]) => !key.startsWith(EARLIER)));
    return new Referrer(nameOf(object.metadata), known).update(
      bare,
      known.find((each) => each.object === object),
    );
  });
}

/** What was put before and after an earlier name to give the last one. */
function affixes({ name }: Name, earlier: string): readonly [string, string] {
  const start = name.indexOf(earlier);
  return start < 0 ? ["", ""] : [name.slice(0, start), name.slice(start + earlier.length)];
}

/** Names as one object means them. */
class Referrer {
  constructor(
    private readonly self: Name,
    private readonly known: readonly Renamed[],
  ) {}

  update(object: JsonObject, own: Renamed | undefined): Json {
    const workloads = (text: string) => text.replace(/[^\s,]+/g, (name) => this.rename("Workload", name));
    const instance = (name: string) => this.instance(name);
    const fields: Readonly<Record<string, (text: string) => string>> = {
      workload: workloads,
      dependsOn: workloads,
      after: (name) => this.rename("Operation", name),
      ...Object.fromEntries(INSTANCE_FIELDS.map((field) => [field, instance])),
    };
    let result = changeAt(this.selectors(object), ["metadata", "annotations", ANNOTATIONS.dependsOn], (names) =>
      mapText(names, workloads),
    );
    if (!own) return result;
    for (const [field, rename] of Object.entries(fields)) {
      result = changeAt(result, ["spec", field], (names) => mapText(names, rename));
    }
    result = changeAt(result, ["spec", "profile"], (use) => this.profile(use, own));
    return changeAt(result, ["spec", "rollout", "rules"], (rules) => mapText(rules, (path) => configRule(own, path)));
  }

  /** By convention, the parameter `config` names a ConfigMap for a rule. */
  private profile(use: Json, workload: Renamed): Json | undefined {
    const rename = (names: Json) => mapText(names, (name) => this.rename("Profile", name));
    if (!isObject(use)) return rename(use);
    const config = (names: Json) => mapText(names, (name) => configName(workload, name));
    return changeAt(changeAt(use, ["name"], rename), ["with", "config"], config);
  }

  /** Where a base is used twice, the one that was renamed as this object was. Undefined if that is not clear. */
  private find(kind: string, reference: string): Renamed | undefined {
    const [name = "", namespace] = reference.split("/").reverse();
    const matches = this.known.filter(
      (each) =>
        at(each.object, "kind") === kind &&
        each.history.some((earlier) => earlier.name === name) &&
        (namespace ? each.history.some((old) => old.namespace === namespace) : each.namespace === this.self.namespace),
    );
    const sharedAffixes = (each: Renamed) => {
      const [prefix, suffix] = affixes(each, name);
      return this.self.name.startsWith(prefix) && this.self.name.endsWith(suffix) ? prefix.length + suffix.length : -1;
    };
    const preferences = [
      (each: Renamed) => Number(each.namespace === namespace),
      (each: Renamed) => Number(each.namespace === this.self.namespace),
      sharedAffixes,
    ];
    const [best, rival] = preferences.reduce((left, score) => {
      const top = Math.max(...left.map(score));
      return left.filter((each) => score(each) === top);
    }, matches);
    return rival ? undefined : best;
  }

  private rename(kind: string, reference: string): string {
    const found = this.find(kind, reference);
    if (!found) return reference;
    return reference.includes("/") ? `${found.namespace}/${found.name}` : found.name;
  }

  /** `db-2` or `db-hot-2`. */
  private instance(name: string): string {
    for (const { index } of [...name.matchAll(/-/g)].reverse()) {
      const workload = this.find("Workload", name.slice(0, index));
      const pools = ["", ...objectsAt(workload?.object, "spec", "pools").map((pool) => `-${pool.name}`)];
      const rest = name.slice(index);
      if (workload && /-\d+$/.test(rest) && pools.includes(rest.replace(/-\d+$/, ""))) return workload.name + rest;
    }
    return name;
  }

  /** Selectors of pawl's labels, wherever they stand. */
  private selectors(value: Json): Json {
    if (isList(value)) return value.map((item) => this.selectors(item));
    if (!isObject(value)) return value;
    const members = Object.entries(value).map(([key, member = null]) => {
      const label = key === "values" ? value.key : key;
      if (label === LABELS.workload) return [key, mapText(member, (name) => this.rename("Workload", name))];
      if (label === LABELS.instance) return [key, mapText(member, (name) => this.instance(name))];
      return [key, this.selectors(member)];
    });
    return Object.fromEntries(members);
  }
}

const INSTANCE_FIELDS = ["offlineInstances", "instances", "offline", "online", "candidate"];

/** `config[settings]`, once the template reads `prod-settings`. */
function configRule(workload: Renamed, path: string): string {
  const [, name] = /^config\[(.+)\]$/.exec(path) ?? [];
  return name === undefined ? path : `config[${configName(workload, name)}]`;
}

function configName(workload: Renamed, name: string): string {
  const spec = objectAt(workload.object, "spec");
  const read = [spec, ...objectsAt(spec, "pools")].flatMap((owner) => configReferences(objectAt(owner, "template")));
  const guesses = workload.history.map((earlier) => affixes(workload, earlier.name).join(name));
  const found = [name, ...guesses].find((guess) => read.some((reference) => reference.name === guess));
  return found ?? name;
}
