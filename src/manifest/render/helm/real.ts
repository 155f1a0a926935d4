import { withStringDataEncoded } from "../../../api/bodies/object-body.ts";
import { decode, encode } from "../../../api/bodies/spans.ts";
import { Failure } from "../../../api/failure.ts";
import { digest, type Json, type JsonObject } from "../../../api/json.ts";
import type { Question } from "../../../api/releases.ts";
import { describePlace, hasErrors } from "../../findings/report.ts";
import { type Blanks, type Drawn, type Means, type Output, unrevealed } from "../renderer.ts";
import { blanked } from "./blanks.ts";
import { type Concealed, isEncoded, mapConcealed, type Path } from "./concealed.ts";
import { Calls, idOfOwn } from "./dummies.ts";
import { nameIn, over, ownKey } from "./inquiry.ts";
import type { Responder } from "./server.ts";
import { type Job, stage } from "./staging.ts";
import type { Call } from "./taps.ts";
import { template } from "./template.ts";
import { PLAIN_ADVICE, valueAt } from "./trials.ts";
import { givenValues, pointerOfGiven, type Values, withPlainText } from "./values.ts";

/** Answers as the planned renders were answered, with each secret in the place of its dummy. */
class RealAnswers implements Responder {
  readonly #calls: Calls;

  constructor(
    private readonly job: Job,
    private readonly blanks: Blanks,
    private readonly means: Means,
    private readonly values: Values,
    /** By the slot's id. It begins with the values, by their pointers. */
    readonly chosen: Map<string, string>,
  ) {
    this.#calls = new Calls(job.inquiry.key);
  }

  draw(call: Call): Json {
    const id = this.#calls.idOf(call);
    const value = this.means.kept.get(id) ?? String(call[2]);
    this.chosen.set(id, value);
    return value;
  }

  async lookUp(question: Question): Promise<readonly JsonObject[]> {
    const { inquiry, release } = this.job;
    const told = await inquiry.tell(question, this.blanks.footing);
    if (told.others.length + told.own.length === 0) return [];
    const [answer, isDeclared] = [await inquiry.real(question), inquiry.declared(question) !== undefined];
    const declared = isDeclared ? await this.means.declared(question) : undefined;
    if (!declared && answer && "unreadable" in answer) throw new Failure(`its lookup failed: ${answer.unreadable}`);
    const live = answer && "items" in answer ? answer.items : [];
    const keyOf = (item: JsonObject) => ownKey(release, nameIn(item));
    const realOf = (item: JsonObject) =>
      declared ? over(live[0], withStringDataEncoded(declared)) : live.find((other) => keyOf(other) === keyOf(item));
    const others = told.others.map((item) =>
      mapConcealed(item, ({ token }, path) => {
        const value = valueAt(realOf(item), path);
        if (value === undefined)
          throw new Failure(`${question.kind} ${nameIn(item).name} changed while it was looked up`);
        return this.#note(token, item, path, value);
      }),
    );
    return [...others, ...told.own.map((item) => mapConcealed(item, (...at) => this.#own(item, realOf(item), ...at)))];
  }

  /** A value that is gone everywhere is left out, so that the chart draws it again, or refuses to. */
  #own(item: JsonObject, live: JsonObject | undefined, { token }: Concealed, path: Path): Json | undefined {
    const id = idOfOwn(this.job.inquiry, item, path);
    const encoded = (text: string | undefined) => text && encode(text, Number(isEncoded(item, path)));
    const given = encoded(this.chosen.get(pointerOfGiven(this.values, token) ?? "none"));
    const value = given ?? valueAt(live, path) ?? encoded(this.means.kept.get(id));
    return value === undefined ? value : this.#note(id, item, path, value);
  }

  #note(id: string, item: JsonObject, path: Path, value: Json): Json {
    this.chosen.set(id, decode(String(value), Number(isEncoded(item, path))));
    return value;
  }
}

/** What a render with the real values has in the blanks. In all else it must be the planned one. */
export async function renderForReal(job: Job, blanks: Blanks, means: Means): Promise<Drawn> {
  const staged = await stage(job);
  for (const api of blanks.unserved) staged.unserved.add(api);
  const values = withPlainText(staged.values, means.decrypted);
  const chosen = givenValues(values);
  const real: Output = hasErrors(staged.diagnostics)
    ? { documents: [], diagnostics: staged.diagnostics }
    : await template(staged, {
        values,
        revision: blanks.footing.revision,
        tapping: "real",
        deep: blanks.deep,
        responder: () => new RealAnswers(job, blanks, means, staged.values, chosen),
      });
  const { name } = job.release;
  const error = real.diagnostics.find(({ severity }) => severity === "error");
  if (error) {
    const { file = "", line = 1, column = 1 } = error;
    // Helm may quote a secret in any form.
    const hasSecrets = blanks.secret || blanks.footing.found !== undefined || means.kept.size > 0;
    const why = hasSecrets && error.code === "HelmFailed" ? refusal(error.message) : error.message;
    return unrevealed(`Chart ${name} failed at ${describePlace({ file, line, column })}: ${why}`);
  }

  const unplanned = (what: string) => unrevealed(`the real values of Chart ${name} change ${what}. ${PLAIN_ADVICE}`);
  if (real.documents.length !== blanks.documents.length) return unplanned("which objects it renders");
  const found = new Map<string, Json>();
  for (const [index, { label, digest: planned, fields }] of blanks.documents.entries()) {
    const value = real.documents[index]?.value ?? null;
    if (digest(blanked(value, fields), 20) !== planned) return unplanned(`more of ${label} than planned`);
    for (const { path, standIn } of fields) found.set(standIn, valueAt(value, path) ?? null);
  }
  return { values: found, chosen, failures: [] };
}

function refusal(message: string): string {
  const [, pointer] = /^Chart \S+ the values break its schema at (\S+):/.exec(message) ?? [];
  if (pointer) return `the decrypted values break its schema at ${pointer}`;
  return "it refuses a decrypted, looked-up or generated value there. Its message may quote that, and is not shown";
}
