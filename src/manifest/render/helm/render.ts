import { createHash } from "node:crypto";
import { decode } from "../../../api/bodies/spans.ts";
import type { Diagnostic } from "../../../api/diagnostic.ts";
import { hasApplied, type ReleaseRecord } from "../../../api/inventory.ts";
import { at, canonicalJson, digest, type StringMap, stringAt, stringMapAt } from "../../../api/json.ts";
import { pointerTo } from "../../../api/pointer.ts";
import { type Footing, questionKey } from "../../../api/releases.ts";
import { hasErrors } from "../../findings/report.ts";
import { type Document, failed, type Output } from "../renderer.ts";
import { type Inherits, withBlanks } from "./blanks.ts";
import { withCounts } from "./counts.ts";
import { basisOf, type History, helmRemembers, historyOf } from "./history.ts";
import { nameIn, ownKey } from "./inquiry.ts";
import { idOfRelease, type Release } from "./release.ts";
import { type Job, stage } from "./staging.ts";
import { inheritance, isAsHelmLeftIt, isHelms, keysOf, liveObjects, type Takeover } from "./takeover.ts";
import { type Staged, traced } from "./template.ts";
import { type Compared, compare, isCompared, type Setting, showsTaps, type Trial, trial } from "./trials.ts";
import { versionOf, withoutTwins } from "./twins.ts";
import { pointerOfGiven, tokenOfGiven, withDummies } from "./values.ts";

/** One revision, rendered and compared. */
interface Revision {
  readonly setting: Setting;
  readonly plain: Trial;
  readonly compared: readonly Compared[] | Diagnostic[];
  readonly byHelm?: true;
  /** Set where it has no record yet. */
  readonly takeover?: Takeover;
  readonly held?: string;
}

async function renderRevision(job: Job, staged: Staged, footing: Footing, deep = false): Promise<Revision> {
  const { inquiry, release } = job;
  let setting: Setting = { staged, inquiry, footing, deep };
  let plain = await trial(setting, "plain");
  // Only the output shows which of the objects that it has looked up are its own.
  const questions = [...plain.dummies.asked.values()].map(({ question }) => question);
  const widened = { ...footing, objects: [...new Set([...footing.objects, ...keysOf(release, plain.documents)])] };
  const isSame = (await inquiry.heard(questions, footing)) === (await inquiry.heard(questions, widened));
  setting = { ...setting, footing: widened };
  if (!isSame) plain = await trial(setting, "plain");
  const compared = hasErrors(plain.diagnostics) ? [...plain.diagnostics] : await compare(setting, plain);
  const isTame = isCompared(compared) && compared.every(({ fields }) => fields.every(({ type }) => type !== "wild"));
  if (deep || isTame || !isCompared(compared)) return { setting, plain, compared };
  const deeper = await renderRevision(job, staged, widened, true);
  return isCompared(deeper.compared) && !showsTaps(deeper.plain) ? deeper : { setting, plain, compared };
}

/** Finds out which revision the chart and its values are, and renders that. */
async function presentRevision(job: Job, staged: Staged, inputs: string, history: History): Promise<Revision> {
  const { stored, installed, helm, inventory } = history;
  const { release, inquiry, surroundings } = job;
  const render = (footing: Footing) => renderRevision(job, staged, footing);
  if (!inquiry.isGrounded) return render({ revision: 1, objects: [] });
  if (stored?.inputs === inputs) return { ...(await render(stored)), byHelm: stored.byHelm };
  if (stored && installed) return render({ ...stored, revision: stored.revision + 1, found: undefined });

  // An earlier pawl rendered every release as an installation that finds nothing.
  if (!stored && Object.keys(inventory?.objects ?? {}).length > 0) {
    const blind = { revision: 1, objects: [], blind: true } as const;
    const objects = keysOf(
      release,
      (await trial({ staged, inquiry: inquiry.blind(), footing: blind, deep: false }, "plain")).documents,
    );
    if (hasApplied(inventory, objects)) {
      const accepted = await surroundings.consultation.ground?.acceptedReleases?.();
      const before = accepted?.find(({ key }) => key === inquiry.key)?.record.inputs;
      const changed = before !== undefined && before !== inputs;
      const revision = await render(changed ? { revision: 2, objects } : { ...blind, objects });
      return { ...revision, takeover: { changed, earlier: true } };
    }
  }

  const manifest = helm && "manifest" in helm ? await helm.manifest() : helm;
  if (!helm || !("revision" in helm) || typeof manifest !== "string") {
    const revision = await render({ revision: 1, objects: [] });
    const unread = typeof manifest === "object" && isCompared(revision.compared) ? revision.compared : [];
    const live = await liveObjects(release, unread, surroundings.consultation.ground);
    const held =
      typeof manifest === "object" && [...live.values()].some((object) => isHelms(object, release))
        ? `Helm has installed ${release.name}, and its record could not be read: ${manifest.unreadable}`
        : undefined;
    return { ...revision, held, takeover: { changed: false, earlier: false } };
  }
  const { documents } = traced(manifest, staged);
  const objects = keysOf(release, documents);
  const same = await render({ revision: helm.revision, objects });
  const changed = !isCompared(same.compared) || !isAsHelmLeftIt(release, same.compared, documents);
  const revision = changed
    ? await render({ revision: helm.revision + 1, objects })
    : { ...same, byHelm: true as const };
  return { ...revision, takeover: { changed, earlier: false } };
}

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
        basis: basisOf(history),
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
