import { annotationOf, withStringDataEncoded } from "../../../api/bodies/object-body.ts";
import { digest, type JsonObject, objectAt, own, stringAt } from "../../../api/json.ts";
import { ANNOTATIONS, keyOf } from "../../../api/names.ts";
import { describeObject, type ObjectName, objectKey } from "../../../api/objects.ts";
import { pointerTo } from "../../../api/pointer.ts";
import { type Answer, type Footing, type Question, questionKey } from "../../../api/releases.ts";
import { MAX_QUESTIONS } from "../../findings/limits.ts";
import type { Surroundings } from "../renderer.ts";
import { concealed, concealedAs, mapConcealed } from "./concealed.ts";
import type { Release } from "./release.ts";

/** The answer to one question, with its secrets concealed. */
export interface Told {
  readonly others: readonly JsonObject[];
  readonly own: readonly JsonObject[];
  /** Why the answer is not known. A plan says so and goes on; `held` keeps the release from being applied. */
  readonly doubt?: string;
  readonly held?: string;
}

/** The token of a release's own secret that none of its values explains. */
const GENERATED = "0";

export function nameIn(object: JsonObject | undefined): ObjectName {
  const [apiVersion = "", kind = "", namespace = "", name = ""] = [
    ["apiVersion"],
    ["kind"],
    ["metadata", "namespace"],
    ["metadata", "name"],
  ].map((path) => stringAt(object, ...path));
  return { apiVersion, kind, namespace, name };
}

/** A manifest need not say whether its kind has namespaces, so each key has one. */
export function ownKey(release: Release, name: ObjectName): string {
  return objectKey({ ...name, namespace: name.namespace || release.namespace });
}

export function recordKey(release: Release): string {
  return release.templateOnly ? `${keyOf(release)} ${release.place.file}` : keyOf(release);
}

/** Answers one release's questions, for all its renders in one load. */
export class Inquiry {
  readonly key: string;
  readonly #asked = new Set<string>();

  constructor(
    readonly release: Release,
    private readonly around: Surroundings,
  ) {
    this.key = recordKey(release);
  }

  /** Whether there is a cluster, or a snapshot of one, that the release has a past in. */
  get isGrounded(): boolean {
    const { ground } = this.around.consultation;
    return !this.release.templateOnly && (ground?.lookUp ?? ground?.findings) !== undefined;
  }

  /** One to which `lookup` finds nothing. */
  blind(): Inquiry {
    return new Inquiry({ ...this.release, templateOnly: true }, this.around);
  }

  async tell(question: Question, { objects, found, given, blind }: Footing): Promise<Told> {
    if (!this.isGrounded) return { others: [], own: [] };
    if (this.#asked.add(questionKey(question)).size > MAX_QUESTIONS) {
      return {
        others: [],
        own: [],
        held: `Chart ${this.release.name} looks up more than the limit of ${MAX_QUESTIONS} things`,
      };
    }
    const [key, answer] = [questionKey(question), await this.#answer(question)];
    const present = answer && "items" in answer ? answer.items : [];
    const isOwn = (item: JsonObject) => objects.includes(ownKey(this.release, nameIn(item)));
    // Its UID is in the snapshot, so no token that follows from a value may be.
    const asOwn = (item: JsonObject) =>
      mapConcealed(item, ({ length }, path) => {
        const token = own(given, path.reduce(pointerTo, ownKey(this.release, nameIn(item)))) ?? GENERATED;
        return concealedAs({ token, length });
      });
    const declared = answer && "outside" in answer ? undefined : this.declared(question);
    if (answer && "items" in answer) {
      const { findings } = this.around.consultation;
      // A manifest answers for its own Secret.
      const kept = present.map((item) => (isOwn(item) || declared ? asOwn(item) : item));
      findings[this.key] = { ...findings[this.key], [key]: kept };
    }
    if (declared) return { others: [over(present[0], concealed(declared, true))], own: [] };
    const told = {
      others: present.filter((item) => !isOwn(item)),
      own: own(found, key) ?? (blind ? [] : present.filter(isOwn).map(asOwn)),
    };
    return { ...told, ...this.#whyUnknown(question, answer) };
  }

  /** A Secret or ConfigMap that the same commit applies before the chart is found as it will be. */
  declared(question: Question): JsonObject | undefined {
    const body = /^(Secret|ConfigMap)$/.test(question.kind) ? this.around.declared(question)?.body : undefined;
    if (!body || annotationOf(body, ANNOTATIONS.ignore) || !this.#opens(question.namespace)) return undefined;
    return {
      ...withStringDataEncoded(body),
      metadata: { ...objectAt(body, "metadata"), namespace: question.namespace },
    };
  }

  /** The objects as they are, for the render whose output is applied. */
  real(question: Question): Promise<Answer | undefined> {
    return Promise.resolve(this.around.consultation.ground?.lookUp?.(question, this.#namespaces(this.release)));
  }

  /** A digest of all that these questions are told. */
  async heard(questions: readonly Question[], footing: Footing): Promise<string> {
    return digest(await Promise.all(questions.map((question) => this.tell(question, footing))), 32);
  }

  #opens(namespace: string): boolean {
    return this.#namespaces(this.release).some((open) => open === namespace || open === "*");
  }

  #namespaces({ lookupNamespaces = [] }: Pick<Release, "lookupNamespaces">): readonly string[] {
    return [this.release.namespace, ...lookupNamespaces];
  }

  /** Undefined where a snapshot has none. */
  async #answer(question: Question): Promise<Answer | undefined> {
    const { consultation, applies } = this.around;
    const { ground } = consultation;
    if (!ground?.lookUp) {
      const items = own(own(await ground?.findings?.(), this.key), questionKey(question));
      return items && { items };
    }
    // A pull request cannot open a namespace to its own chart.
    const accepted = own((await consultation.inventory())?.releases, this.key) ?? {};
    const open = this.#namespaces(applies ? this.release : accepted).filter((one) => this.#opens(one));
    return consultation.once(`${questionKey(question)} ${open}`, async () => {
      const answer = await ground.lookUp?.(question, open);
      return answer && "items" in answer ? { items: answer.items.map((item) => concealed(item)) } : answer;
    });
  }

  #whyUnknown(question: Question, answer: Answer | undefined): Pick<Told, "doubt" | "held"> {
    const asks = `Chart ${this.release.name} looks up ${describeQuestion(question)}`;
    if (!answer) return { doubt: `${asks}, of which the snapshot knows nothing` };
    if ("unreadable" in answer) return { held: `${asks}, which could not be read: ${answer.unreadable}` };
    if ("items" in answer) return {};
    if (this.#opens(question.namespace)) return { doubt: `${asks}, which only an accepted commit can open to it` };
    return { held: `${asks}, outside its namespace; add "${question.namespace || "*"}" to spec.lookupNamespaces` };
  }
}

function describeQuestion(question: Question): string {
  if (question.name !== "") return describeObject(question);
  return `every ${question.kind}${question.namespace ? ` in ${question.namespace}` : ""}`;
}

/** A controller may fill keys of its own into a declared object. */
export function over(live: JsonObject | undefined, declared: JsonObject): JsonObject {
  return { ...declared, data: { ...objectAt(live, "data"), ...objectAt(declared, "data") } };
}
