import { Failure } from "../api/failure.ts";
import { own } from "../api/json.ts";
import { GitFailure } from "../git/failure.ts";
import type { Profile } from "../manifest/build/profile.ts";
import { describePlace, quote } from "../manifest/findings/report.ts";
import { suggestion } from "../manifest/findings/suggest.ts";
import { loadManifests } from "../manifest/index.ts";
import { profilesFor } from "../manifest/load/profiles.ts";
import { SHIPPED } from "../manifest/load/shipped.ts";
import { toYaml } from "../manifest/read/yaml.ts";
import { repositoryOf } from "../reconcile/commits/source.ts";
import type { Settings } from "../reconcile/settings.ts";
import { print, printLines } from "./output.ts";
import { openWorkTree } from "./work-tree.ts";

export async function listProfiles(settings: Settings): Promise<void> {
  const declared = await declaredProfiles(settings);
  const profiles = await profilesFor(undefined, declared);
  const width = Math.max(...profiles.map(({ name }) => name.length));
  printLines(
    profiles.map((profile) => {
      const place = declared.includes(profile) ? `(${describePlace(profile.origin)})` : undefined;
      return `${profile.name.padEnd(width)}  ${[profile.spec.description, place].filter(Boolean).join(" ")}`;
    }),
  );
}

export async function showProfile(settings: Settings, name: string): Promise<void> {
  const file = await own(SHIPPED, name)?.();
  if (file) return print(file.default);
  const declared = await declaredProfiles(settings);
  const texts = declared
    .filter((profile) => profile.name === name)
    .map(({ namespace, origin, spec }) => {
      const manifest = { apiVersion: "pawl.dev/v1", kind: "Profile", metadata: { name, namespace }, spec };
      return `# From ${describePlace(origin)}\n${toYaml(manifest)}`;
    });
  if (texts.length > 0) return printLines(texts.join("---\n").trimEnd().split("\n"));
  const names = [...declared.map((profile) => profile.name), ...Object.keys(SHIPPED)];
  throw new Failure(`Neither pawl nor this repository has a profile ${quote(name)}.${suggestion(name, names)}`);
}

/** Outside a checkout there are none: the folder may be a home, with every file of its owner below it. */
async function declaredProfiles(settings: Settings): Promise<readonly Profile[]> {
  const repository = await repositoryOf(settings).catch((error: unknown) => {
    if (!(error instanceof GitFailure)) throw error;
  });
  if (!repository?.checkout) return [];
  const { draft } = await openWorkTree(settings);
  return (await loadManifests(draft, { ...draft.options, unknownFields: "warn" })).profiles ?? [];
}
