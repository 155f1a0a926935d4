import { definedKinds } from "../../../api/bodies/object-body.ts";
import type { Diagnostic } from "../../../api/diagnostic.ts";
import { hasApplied } from "../../../api/inventory.ts";
import { objectAt } from "../../../api/json.ts";
import type { Footing, HelmRelease } from "../../../api/releases.ts";
import { hasErrors } from "../../findings/report.ts";
import type { History } from "./history.ts";
import type { Job } from "./staging.ts";
import {
  hasSameInputs,
  isAsHelmLeftIt,
  isHelms,
  keysOf,
  liveObjects,
  rotatesASecret,
  type Takeover,
} from "./takeover.ts";
import { type Staged, traced } from "./template.ts";
import { type Compared, compare, isCompared, type Setting, showsTaps, type Trial, trial } from "./trials.ts";
import { decryptValues } from "./values.ts";

/** One revision, rendered and compared. */
export interface Revision {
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
  const both = () => Promise.all([trial(setting, "plain"), trial(setting, "marked")]);
  let [plain, marked] = await both();
  // Only the output shows which of the objects that it has looked up are its own.
  const questions = [...plain.dummies.asked.values()].map(({ question }) => question);
  const widened = { ...footing, objects: [...new Set([...footing.objects, ...keysOf(release, plain.documents)])] };
  const isSame = (await inquiry.heard(questions, footing)) === (await inquiry.heard(questions, widened));
  setting = { ...setting, footing: widened };
  // Helm installs `crds/` before it renders the rest.
  const defined = plain.documents.flatMap(({ value, fromCrds }) =>
    fromCrds ? Object.keys(definedKinds(objectAt(value))) : [],
  );
  const fresh = defined.filter((api) => !staged.capabilities.apis.includes(api) && !staged.unserved.has(api));
  for (const api of fresh) staged.unserved.add(api);
  if (!isSame || fresh.length > 0) [plain, marked] = await both();
  const compared = hasErrors(plain.diagnostics) ? [...plain.diagnostics] : await compare(setting, plain, marked);
  const isTame = isCompared(compared) && compared.every(({ fields }) => fields.every(({ type }) => type !== "wild"));
  if (deep || isTame || !isCompared(compared)) return { setting, plain, compared };
  const deeper = await renderRevision(job, staged, widened, true);
  return isCompared(deeper.compared) && !showsTaps(deeper.plain) ? deeper : { setting, plain, compared };
}

const INSTALLATION: Footing = { revision: 1, objects: [] };

/** Finds out which revision the chart and its values are, and renders that. */
export async function presentRevision(job: Job, staged: Staged, inputs: string, history: History): Promise<Revision> {
  const { stored, installed, helm } = history;
  const render = (footing: Footing) => renderRevision(job, staged, footing);
  if (!job.inquiry.isGrounded) return render(INSTALLATION);
  if (stored?.inputs === inputs) return { ...(await render(stored)), byHelm: stored.byHelm };
  if (stored && installed) return render({ ...stored, revision: stored.revision + 1, found: undefined });
  const earlier = stored ? undefined : await afterEarlierPawl(job, staged, inputs, history);
  if (earlier) return earlier;
  const recorded = helm && "read" in helm ? await helm.read() : helm;
  if (recorded && "manifest" in recorded) return afterHelm(job, staged, recorded);

  const revision = { ...(await render(INSTALLATION)), takeover: { changed: false, earlier: false } };
  if (!recorded || !isCompared(revision.compared)) return revision;
  // A Role need not let pawl read Secrets, so Helm's records matter only where its mark is on an object.
  const live = await liveObjects(job.release, revision.compared, job.surroundings.consultation.ground);
  if (![...live.values()].some((object) => isHelms(object, job.release))) return revision;
  return {
    ...revision,
    held: `Helm has installed ${job.release.name}, and its record could not be read: ${recorded.unreadable}`,
  };
}

/** Version 0.2 kept no record, and rendered each release as an installation that finds nothing. */
async function afterEarlierPawl(job: Job, staged: Staged, inputs: string, { inventory }: History) {
  const { release, inquiry, surroundings } = job;
  if (Object.keys(inventory?.objects ?? {}).length === 0) return undefined;
  const { documents } = await trial({ staged, inquiry: inquiry.blind(), footing: INSTALLATION, deep: false }, "plain");
  const objects = keysOf(release, documents);
  if (!hasApplied(inventory, objects)) return undefined;
  const accepted = await surroundings.consultation.ground?.acceptedReleases?.();
  const changed = (accepted?.find(({ key }) => key === inquiry.key)?.record.inputs ?? inputs) !== inputs;
  const revision = await renderRevision(
    job,
    staged,
    changed ? { revision: 2, objects } : { revision: 1, objects, blind: true },
  );
  return { ...revision, takeover: { changed, earlier: true } };
}

/** The revision stays Helm's if the chart and its values are the same, or at least give the same. */
async function afterHelm(job: Job, staged: Staged, helm: HelmRelease): Promise<Revision> {
  const { release, layers, surroundings } = job;
  const { documents } = traced(helm.manifest, staged);
  const render = (revision: number) => renderRevision(job, staged, { revision, objects: keysOf(release, documents) });
  const rotates = surroundings.applies && rotatesASecret(staged, await decryptValues(layers, surroundings.env), helm);
  const same = rotates ? undefined : await render(helm.revision);
  if (
    same &&
    isCompared(same.compared) &&
    (hasSameInputs(staged, helm) || isAsHelmLeftIt(release, same.compared, documents))
  )
    return { ...same, byHelm: true, takeover: { changed: false, earlier: false } };
  return { ...(await render(helm.revision + 1)), takeover: { changed: true, earlier: false } };
}
