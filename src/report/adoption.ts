import type { AdoptedRelease, AdoptedSet, Adoption } from "../api/adoption.ts";
import { canonicalJson } from "../api/json.ts";
import { keyOf } from "../api/names.ts";
import { describeObject } from "../api/objects.ts";
import { shorten } from "../status/plain-text.ts";
import { indented, type Line, page, type Style } from "./style.ts";

const LONGEST_REASON = 200;

/** What will happen once the files are committed. */
export function adoptionText({ release, workloads, changes }: Adoption, style: Style): string {
  const changed = changes.map(({ action, instance, diff = [], reason, ...object }) => {
    const what = instance ?? describeObject(object);
    return `${action} ${what}: ${diff.length > 0 ? diff.map(({ path }) => path).join(", ") : reason}`;
  });
  return page(
    [
      release ? releaseLines(release) : [],
      ...workloads.map((one) => setLines(one, changes.length === 0)),
      listed("The first run would also do this; pawl plan shows it in full:", changed),
      release ? nextLines(release, workloads) : [["To hand it back, delete the file."]],
    ],
    style,
  );
}

function listed(heading: string, items: readonly string[]): readonly Line[] {
  return items.length > 0 ? [[heading], ...indented(items.map((item) => [`- ${item}`]))] : [];
}

function releaseLines(release: AdoptedRelease): readonly Line[] {
  const { chart, version, owner, encrypted, leftToSecret } = release;
  const fate = owner === "pawl" ? "pawl applies it from now on" : "Helm goes on applying it";
  return [
    [`Release ${keyOf(release)} is chart ${chart} ${version}, and ${fate}.`],
    ...listed("Encrypted with the repository's SOPS rules:", encrypted),
    ...listed("Left out of git, and kept in the live Secret, which you should back up:", leftToSecret),
  ];
}

function setLines({ name, profile, tried, outdated, gated, ungated }: AdoptedSet, isQuiet: boolean): readonly Line[] {
  const rollout = outdated.length > 0 ? ` Its rollout then goes on through the gate, for ${outdated.join(", ")}.` : "";
  const where = ({ container }: { readonly container?: string }) => (container ? ` in container ${container}` : "");
  const parameters = profile?.with ? `, with ${canonicalJson(profile.with)}` : "";
  return [
    [
      `Once that is committed, pawl takes over StatefulSet ${name}${isQuiet ? " and restarts nothing for it" : ""}.${rollout}`,
    ],
    ...(profile
      ? [[`The profile ${profile.name} fits${where(profile)}${parameters}: its asking hooks pass on every Ready Pod.`]]
      : listed(
          "No profile fits. These were tried:",
          tried.map((one) => `${one.name}${where(one)}: ${shorten(one.reason.replace(/\s+/g, " "), LONGEST_REASON)}`),
        )),
    ...listed("Gated:", gated),
    ...listed("Not gated:", ungated),
  ];
}

function nextLines({ forget }: AdoptedRelease, workloads: readonly AdoptedSet[]): readonly Line[] {
  const waits = workloads.map((one) => `pawl wait ${keyOf(one)}`).join(" && ");
  const last = forget
    ? `Once pawl has applied it, make Helm forget the release. Never run helm uninstall, which deletes the database: ${forget}`
    : `Helm's --wait no longer sees a rollout. After each helm upgrade, run: ${waits}`;
  return listed("Next:", ["Try the hooks with: pawl check", "Commit and push.", last]);
}
