import { createHash } from "node:crypto";
import { decode } from "../../../api/bodies/spans.ts";
import type { Diagnostic } from "../../../api/diagnostic.ts";
import type { ReleaseRecord } from "../../../api/inventory.ts";
import { at, canonicalJson, digest, type StringMap, stringAt, stringMapAt } from "../../../api/json.ts";
import { pointerTo } from "../../../api/pointer.ts";
import { questionKey } from "../../../api/releases.ts";
import { hasErrors } from "../../findings/report.ts";
import { type Document, failed, type Output } from "../renderer.ts";
import { type Inherits, withBlanks } from "./blanks.ts";
import { withCounts } from "./counts.ts";
import { basisOf, type History, helmRemembers, historyOf } from "./history.ts";
import { nameIn, ownKey } from "./inquiry.ts";
import { idOfRelease, type Release } from "./release.ts";
import { presentRevision, type Revision } from "./revision.ts";
import { type Job, stage } from "./staging.ts";
import { inheritance, keysOf, liveObjects } from "./takeover.ts";
import type { Staged } from "./template.ts";
import { isCompared, trial } from "./trials.ts";
import { versionOf, withoutTwins } from "./twins.ts";
import { pointerOfGiven, tokenOfGiven, withDummies } from "./values.ts";

function inputsOf({ chart, values }: Staged): string {
  const hash = createHash("sha256").update(canonicalJson(values.merged));
  for (const path of [...chart.files.keys()].sort()) {
    const bytes = chart.files.get(path)?.bytes ?? new Uint8Array();
    hash.update(`${path} ${bytes.length}:`).update(bytes);
  }
  return hash.digest("hex").slice(0, 16);
}

/** The keys of its Secrets that hold one of its values as it is. */
function givenIn({ release, values }: Staged, documents: readonly Document[]): StringMap {
  const secrets = documents.filter(({ value }) => at(value, "kind") === "Secret");
  const entries = secrets.flatMap((document) => {
    const texts = [
      ...Object.entries(stringMapAt(document.value, "data")).map(([key, text]) => [key, decode(text, 1)] as const),
      ...Object.entries(stringMapAt(document.value, "stringData")),
    ];
    const data = `${keysOf(release, [document])}/data`;
    return texts.map(([key, text]) => [pointerTo(data, key), tokenOfGiven(text)] as const);
  });
  return Object.fromEntries(entries.filter(([, token]) => pointerOfGiven(values, token) !== undefined));
}

/** What the revision's record keeps of its questions. What it has once rendered and still asks for stays its own. */
function askedIn(release: Release, { plain, setting }: Revision): Pick<ReleaseRecord, "objects" | "found"> {
  const asked = [...plain.dummies.asked.values()];
  const named = asked.flatMap(({ question, told }) =>
    [question, ...told.own.map(nameIn)].map((one) => ownKey(release, one)),
  );
  const kept = named.filter((key) => setting.footing.objects.includes(key));
  const objects = [...new Set([...keysOf(release, plain.documents), ...kept])].sort();
  const aboutOwn = asked.filter(({ question }) => question.name === "" || objects.includes(ownKey(release, question)));
  return {
    objects,
    found: unlessEmpty(Object.fromEntries(aboutOwn.map((one) => [questionKey(one.question), one.told.own]))),
  };
}

function unlessEmpty<Map extends object>(map: Map): Map | undefined {
  return Object.keys(map).length > 0 ? map : undefined;
}

async function inheritsIn(
  { release, surroundings, inquiry }: Job,
  history: History,
  { takeover, compared }: Revision,
): Promise<Inherits> {
  // With no cluster to compare with, whatever is there when the record begins stands.
  if (!inquiry.isGrounded) return () => (history.stored ? undefined : true);
  if (!takeover || !isCompared(compared)) return () => undefined;
  const generating = compared.filter(({ fields }) => fields.some(({ type }) => type === "generated"));
  return inheritance(await liveObjects(release, generating, surroundings.consultation.ground), takeover);
}

export async function renderWithStandIns(job: Job): Promise<Output> {
  const { release, inquiry, surroundings } = job;
  const [staged, history] = await Promise.all([stage(job), historyOf(inquiry, surroundings)]);
  if (hasErrors(staged.diagnostics)) return failed(...staged.diagnostics);
  const inputs = inputsOf(staged);
  const revision = await presentRevision(job, staged, inputs, history);
  const { setting, plain, compared } = revision;
  const { footing, deep } = setting;
  const asked = [...plain.dummies.asked].sort().map(([, one]) => one);
  const held = revision.held ?? asked.find(({ told }) => told.held)?.told.held;
  const warn = (code: string, message: string): Diagnostic => ({
    severity: "warning",
    code,
    message,
    ...release.place,
  });
  const doubts = asked.flatMap(({ told: { doubt } }) =>
    doubt ? warn("LookupUnanswered", `${doubt}. This plan assumes that it finds nothing.`) : [],
  );
  if (!isCompared(compared) || (held && compared.length === 0)) {
    const errors = isCompared(compared) ? [] : compared;
    if (held === undefined) return failed(...staged.diagnostics, ...doubts, ...errors);
    return failed({ severity: "error", code: "Unreadable", message: `${held}.`, ...release.place });
  }

  const known = revision.takeover ? undefined : history.stored?.first;
  const blanked = withBlanks(release, footing.revision, compared, known, await inheritsIn(job, history, revision));
  const counted = await withCounts(plain, withDummies(staged.values, 0), staged.values, (probed) =>
    trial(setting, "plain", probed),
  );
  const all = blanked.documents.map((one, index) => ({ ...one, counts: counted.documents[index]?.counts }));
  const documents = withoutTwins(release, footing.revision, all);
  const record: ReleaseRecord = {
    revision: footing.revision,
    inputs,
    rendered: digest(
      blanked.blanks.map((one) => one.digest),
      16,
    ),
    ...askedIn(release, { ...revision, plain: { ...plain, documents } }),
    byHelm: revision.byHelm,
    helmRemembers: helmRemembers(history, surroundings) || undefined,
    lookupNamespaces: release.lookupNamespaces,
    given: unlessEmpty(givenIn(staged, plain.documents)),
    first: unlessEmpty(blanked.first),
  };
  const questions = asked.map(({ question }) => question);
  const { hasSecrets, hasDraws } = plain.dummies;
  const [id, hasBlanks] = [idOfRelease(release), blanked.blanks.some(({ fields }) => fields.length > 0)];
  const { namespace, name } = release;
  const forget = `Helm still has its record of ${name}, so helm uninstall would delete all that pawl now manages. Once pawl has adopted it, run: kubectl delete secret -n ${namespace} -l owner=helm,name=${name}`;
  return {
    documents,
    diagnostics: [
      ...staged.diagnostics,
      ...plain.diagnostics,
      ...blanked.diagnostics,
      ...doubts,
      ...(record.helmRemembers ? [warn("HelmRecordRemains", forget)] : []),
    ],
    encrypted: staged.values.encrypted.map(({ file }) => file),
    blanks:
      hasSecrets || hasDraws || hasBlanks
        ? [
            {
              release: id,
              secret: hasSecrets || record.found !== undefined,
              deep,
              unserved: [...staged.unserved],
              footing: record,
              documents: blanked.blanks,
            },
          ]
        : [],
    releases: [
      {
        key: inquiry.key,
        place: release.place,
        record,
        id,
        basis: basisOf(history, surroundings),
        footing,
        questions,
        heard: digest(
          asked.map(({ told }) => told),
          32,
        ),
        held,
        definitions: documents.flatMap(
          ({ value, fromCrds }) => (fromCrds && stringAt(value, "metadata", "name")) || [],
        ),
        version: versionOf(staged),
        hasSecrets: hasSecrets || hasBlanks,
      },
    ],
  };
}
