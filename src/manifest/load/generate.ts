import { lacksValues } from "../../api/bodies/stand-ins.ts";
import { Failure } from "../../api/failure.ts";
import { type Inventory, inventoryName } from "../../api/inventory.ts";
import { compareText, type JsonObject, own, stringAt } from "../../api/json.ts";
import { ordinalIn } from "../../api/names.ts";
import {
  type DeclaredObject,
  describeObject,
  groupKind,
  nameOf,
  type ObjectName,
  objectKey,
} from "../../api/objects.ts";
import { compose } from "../render/compose.ts";
import type { Ground } from "../render/ground.ts";
import { type Holder, type Kept, keptValues } from "../render/kept.ts";
import type { Pattern } from "../render/pattern.ts";
import { type Blanks, type Drawn, patternsOf, type Rendering, type Revealed, together } from "../render/renderer.ts";

interface Parts {
  readonly objects: readonly DeclaredObject[];
  readonly blanks: readonly Blanks[];
  readonly draw: Rendering["draw"] | undefined;
  readonly decrypted: Revealed;
  readonly ground: Ground | undefined;
  declared(name: ObjectName): DeclaredObject | undefined;
}

/** Gives the objects of one rendering their real values, with the generated ones as the cluster has them just then. */
export class Generator {
  readonly #patterns: ReadonlyMap<string, Pattern>;
  #round: Promise<{ readonly kept: Kept; readonly real: Drawn }> | undefined;
  /** Objects that share a value which none of them holds yet must get it from one render. */
  #last: Drawn | undefined;

  constructor(private readonly parts: Parts) {
    this.#patterns = patternsOf(parts.blanks);
  }

  /** It throws a `Failure` that quotes no value, with the cause "refused" if the chart is at fault. */
  async bodyOf(object: DeclaredObject): Promise<JsonObject> {
    this.#round ??= this.#begin().finally(() => {
      this.#round = undefined;
    });
    const { kept, real } = await this.#round;
    const body = lacksValues(object.body) ? compose(object.body, this.#patterns, real, kept) : object.body;
    if (!body) throw new Failure("its chart did not render it again");
    return body;
  }

  async #begin(): Promise<{ readonly kept: Kept; readonly real: Drawn }> {
    const { objects, blanks, draw, decrypted } = this.parts;
    const entries = (await this.parts.ground?.inventory())?.objects ?? {};
    const holders = await Promise.all(
      objects.filter(({ generated }) => generated).map((one) => this.#holder(one, entries)),
    );
    const kept = keptValues(holders, holders.length > 0 ? await this.#former(entries) : [], this.#patterns);
    const last = this.#last;
    if (last && [...kept.shared].every(([id, value]) => (last.chosen?.get(id) ?? value) === value))
      return { kept, real: last };
    const declared = async (name: ObjectName) => {
      const object = this.parts.declared(name);
      if (object?.withheld)
        throw new Failure(`it looks up ${describeObject(name)}, which is held: ${object.withheld.why}`);
      return object?.generate?.() ?? object?.body;
    };
    const real = together([decrypted, (await draw?.(blanks, { decrypted, kept: kept.shared, declared })) ?? decrypted]);
    if (real.failures[0]) throw new Failure(real.failures[0], { cause: "refused" });
    this.#last = real;
    return { kept, real };
  }

  async #read(name: ObjectName): Promise<readonly JsonObject[]> {
    const answer = await this.parts.ground?.lookUp?.(nameOf(name), ["*"]);
    if (answer && "unreadable" in answer) {
      const message = `${describeObject(name)} may hold a generated value, and could not be read: ${answer.unreadable}`;
      throw new Failure(message);
    }
    return answer && "items" in answer ? answer.items : [];
  }

  /** A StatefulSet that is created again around its Pods has left its values in them. */
  async #holder(object: DeclaredObject, entries: Inventory["objects"]): Promise<Holder> {
    const [{ body, namespace, name }, [live]] = [object, await this.#read(object)];
    if (live || groupKind(object) !== "apps/StatefulSet")
      return { body, live, applied: own(entries, objectKey(object))?.applied !== undefined };
    const pods = await this.#read({ apiVersion: "v1", kind: "Pod", namespace, name: "" });
    const createdAt = (pod: JsonObject) => stringAt(pod, "metadata", "creationTimestamp") ?? "";
    const [template] = pods
      .filter((pod) => ordinalIn(stringAt(pod, "metadata", "name") ?? "", `${name}-`) !== undefined)
      .sort((a, b) => compareText(createdAt(b), createdAt(a)));
    return { body, live: template && { spec: { template } }, fromPod: true };
  }

  /** The Secrets and ConfigMaps beside these objects that have just left git. Pruning waits for what is declared. */
  async #former(entries: Inventory["objects"]): Promise<readonly JsonObject[]> {
    const names = Object.entries(entries)
      .filter(([key, { removal }]) => removal && /^\/(Secret|ConfigMap)\//.test(key))
      .map(([key, entry]) => inventoryName(key, entry))
      .filter(({ namespace }) => this.parts.objects.some((object) => object.namespace === namespace));
    return (await Promise.all(names.map((name) => this.#read(name)))).flat();
  }
}
