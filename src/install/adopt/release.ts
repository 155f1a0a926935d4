import { Failure } from "../../api/failure.ts";
import { type Json, type JsonObject, objectAt, objectsAt, stringAt } from "../../api/json.ts";
import { keyOf, type Named } from "../../api/names.ts";
import { latestRecord, readRelease } from "../../kubernetes/helm-records.ts";
import type { Session } from "../../kubernetes/session.ts";
import { readYaml } from "../../manifest/read/yaml.ts";
import { commandLine } from "../../status/commands.ts";

/** A Helm release as it is installed. Its values and objects hold passwords. */
export interface Installed extends Named {
  readonly chart: string;
  readonly version: string;
  readonly values: JsonObject;
  readonly defaults: JsonObject;
  /** The chart's templates and other files, by their paths. Helm keeps none of a dependency's. */
  readonly files: ReadonlyMap<string, Buffer>;
  readonly objects: readonly Json[];
  readonly statefulSets: readonly Named[];
}

export async function readInstalled(session: Session, name: Named): Promise<Installed> {
  const refuse = (fault: string) => new Failure(`Nothing was written: ${fault}.`);
  const latest = await latestRecord(session, name);
  const read = "unreadable" in latest ? latest : latest.head && (await readRelease(session, latest.head));
  const helm = (verb: string) => commandLine(["helm", verb, name.name], { namespace: name.namespace });
  if (!read) {
    throw refuse(
      `Helm has no record of a release ${keyOf(name)} in a Secret. See helm list --all-namespaces. For a StatefulSet that Argo CD or helm template made, use pawl adopt without --release`,
    );
  }
  if ("unreadable" in read) throw refuse(`the record of release ${keyOf(name)} cannot be read: ${read.unreadable}`);
  const { release } = read;
  const status = stringAt(release, "info", "status") ?? "unknown";
  if (status !== "deployed") {
    const remedy = status.startsWith("pending")
      ? "Wait for Helm to finish, or if it was cut short"
      : "Upgrade it again, or";
    throw refuse(
      `revision ${release.version} of release ${keyOf(name)} is ${status}, so its record may not say what runs. ${remedy} run ${helm("rollback")}`,
    );
  }
  const parse = (manifest: string) => readYaml("manifest", manifest, "last").documents.map(({ value }) => value);
  const objects = parse(stringAt(release, "manifest") ?? "");
  const files = ["templates", "files"].flatMap((list) => objectsAt(release, "chart", list));
  return {
    ...name,
    chart: stringAt(release, "chart", "metadata", "name") ?? "",
    version: stringAt(release, "chart", "metadata", "version") ?? "",
    values: objectAt(release, "config"),
    defaults: objectAt(release, "chart", "values"),
    files: new Map(files.map((file) => [String(file.name), Buffer.from(stringAt(file, "data") ?? "", "base64")])),
    objects: [...objects, ...objectsAt(release, "hooks").flatMap((hook) => parse(stringAt(hook, "manifest") ?? ""))],
    statefulSets: objects
      .filter((object) => stringAt(object, "kind") === "StatefulSet" && stringAt(object, "apiVersion") === "apps/v1")
      .map((set) => ({
        namespace: stringAt(set, "metadata", "namespace") || name.namespace,
        name: stringAt(set, "metadata", "name") ?? "",
      })),
  };
}
