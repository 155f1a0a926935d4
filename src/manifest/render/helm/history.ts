import type { Inventory } from "../../../api/inventory.ts";
import { hasApplied, type ReleaseRecord } from "../../../api/inventory.ts";
import { digest, own, sameJson } from "../../../api/json.ts";
import type { HelmRecord } from "../../../api/releases.ts";
import type { RenderedRelease, Surroundings } from "../renderer.ts";
import type { Inquiry } from "./inquiry.ts";

/** What the cluster remembers of a release. */
export interface History {
  readonly inventory?: Inventory;
  readonly stored?: ReleaseRecord;
  /** Some object of the stored revision, or of an earlier one, has been applied. */
  readonly installed: boolean;
  readonly helm?: HelmRecord | { readonly unreadable: string };
}

export async function historyOf(inquiry: Inquiry, { consultation }: Surroundings): Promise<History> {
  const inventory = await consultation.inventory();
  const stored = own(inventory?.releases, inquiry.key);
  const installed = stored !== undefined && (stored.revision > 1 || hasApplied(inventory, stored.objects));
  if (!inquiry.isGrounded || (installed && !stored.helmRemembers)) return { inventory, stored, installed };
  const ask = async () => consultation.ground?.helmRecord?.(inquiry.release);
  return { inventory, stored, installed, helm: await consultation.once(`helm ${inquiry.key}`, ask) };
}

export function helmRemembers({ helm, stored }: History, { consultation }: Surroundings): boolean {
  const isUnknown = !consultation.ground?.helmRecord || (helm !== undefined && "unreadable" in helm);
  return isUnknown ? stored?.helmRemembers === true : helm !== undefined;
}

/** Only a run can compare Helm's values with the encrypted ones. */
export function basisOf({ stored, installed, helm }: History, { applies }: Surroundings): string {
  return digest([stored, installed, helm, helm && !installed && applies], 32);
}

/** Whether rendering the release again, from the same files, would give the same. It starts no helm. */
export async function stillHolds(rendered: RenderedRelease, inquiry: Inquiry, around: Surroundings): Promise<boolean> {
  const { record, basis, footing, questions, heard } = rendered;
  const history = await historyOf(inquiry, around);
  const isRecorded = sameJson(history.stored, record);
  const stands = isRecorded
    ? helmRemembers(history, around) === !!record.helmRemembers
    : basisOf(history, around) === basis;
  return stands && (await inquiry.heard(questions, isRecorded ? record : footing)) === heard;
}
