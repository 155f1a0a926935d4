import type { Diagnostic } from "../../../api/diagnostic.ts";
import { digest, stringAt } from "../../../api/json.ts";
import { hasErrors } from "../../findings/report.ts";
import { failed, type Output } from "../renderer.ts";
import { type Inherits, withBlanks } from "./blanks.ts";
import { withCounts } from "./counts.ts";
import { basisOf, type History, helmRemembers, historyOf } from "./history.ts";
import type { Told } from "./inquiry.ts";
import { inputsOf, recordOf } from "./record.ts";
import { idOfRelease, type Release } from "./release.ts";
import { presentRevision, type Revision } from "./revision.ts";
import { type Job, stage } from "./staging.ts";
import { inheritance, liveObjects } from "./takeover.ts";
import { isCompared, trial } from "./trials.ts";
import { versionOf, withoutTwins } from "./twins.ts";
import { withDummies } from "./values.ts";

/** The release as a plan has it, with all that a later process needs to know that it still holds, and to fill it in. */
export async function renderWithStandIns(job: Job): Promise<Output> {
  const { release, inquiry, surroundings } = job;
  const [staged, history] = await Promise.all([stage(job), historyOf(inquiry, surroundings)]);
  if (hasErrors(staged.diagnostics)) return failed(...staged.diagnostics);
  const inputs = inputsOf(staged);
  const revision = await presentRevision(job, staged, inputs, history);
  const { setting, plain, compared } = revision;
  const asked = [...plain.dummies.asked.values()];
  const answers = asked.map(({ told }) => told);
  const held = revision.held ?? answers.find((told) => told.held)?.held;
  const remarks = [...staged.diagnostics, ...unanswered(release, answers)];
  // With no object to hold, it would look like a release that has nothing left.
  if (held !== undefined && (!isCompared(compared) || compared.length === 0))
    return failed({ severity: "error", code: "Unreadable", message: `${held}.`, ...release.place });
  if (!isCompared(compared)) return failed(...remarks, ...compared);

  const { footing, deep } = setting;
  const known = revision.takeover ? undefined : history.stored?.first;
  const blanked = withBlanks(release, footing.revision, compared, known, await inheritsIn(job, history, revision));
  const counted = await withCounts(plain, withDummies(staged.values, 0), staged.values, (probed) =>
    trial(setting, "plain", probed),
  );
  const all = blanked.documents.map((one, index) => ({ ...one, counts: counted.documents[index]?.counts }));
  const documents = withoutTwins(release, footing.revision, all);
  const record = recordOf(revision, blanked, inputs, helmRemembers(history, surroundings));
  const { hasSecrets, hasDraws } = plain.dummies;
  const [id, hasBlanks] = [idOfRelease(release), blanked.blanks.some(({ fields }) => fields.length > 0)];
  const blanks = {
    release: id,
    secret: hasSecrets,
    deep,
    unserved: [...staged.unserved],
    footing: record,
    documents: blanked.blanks,
  };
  const rendered = {
    id,
    key: inquiry.key,
    place: release.place,
    record,
    basis: basisOf(history, surroundings),
    footing,
    questions: asked.map(({ question }) => question),
    heard: digest(answers, 32),
    held,
    definitions: documents.flatMap(({ value, fromCrds }) => (fromCrds && stringAt(value, "metadata", "name")) || []),
    version: versionOf(staged),
    hasSecrets: hasSecrets || hasBlanks,
  };
  return {
    documents,
    diagnostics: [
      ...remarks,
      ...plain.diagnostics,
      ...blanked.diagnostics,
      ...(record.helmRemembers ? [remembered(release)] : []),
    ],
    encrypted: staged.values.encrypted.map(({ file }) => file),
    blanks: hasSecrets || hasDraws || hasBlanks ? [blanks] : [],
    releases: [rendered],
  };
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

function unanswered({ place, templateOnly }: Release, answers: readonly Told[]): Diagnostic[] {
  const code = "LookupUnanswered";
  if (templateOnly && answers.length > 0) {
    const message =
      "This chart calls lookup, which finds nothing under helmCharts. To have it answered, declare a Chart.";
    return [{ severity: "notice", code, message, ...place }];
  }
  return answers.flatMap(({ doubt }) =>
    doubt ? { severity: "warning", code, message: `${doubt}. This plan assumes that it finds nothing.`, ...place } : [],
  );
}

function remembered({ namespace, name, place }: Release): Diagnostic {
  const message = `Helm still has its record of ${name}, so helm uninstall would delete all that pawl manages of it. Once pawl has adopted it, run: kubectl delete secret -n ${namespace} -l owner=helm,name=${name}`;
  return { severity: "warning", code: "HelmRecordRemains", message, ...place };
}
