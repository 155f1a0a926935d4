import { isList, type Json, stringAt } from "../api/json.ts";
import type { FieldChange } from "../api/path.ts";

const PROBE = /^(.*ontainers\[([^\]]+)\]\.(\w+)Probe)(\.\w+\.(command|port))?$/;

/** What a diff takes from a container that nobody should have to unfold it to see: `unmounts /data`. */
export function lossesIn(diff: readonly FieldChange[]): readonly string[] {
  const mounts = (side: "before" | "after") =>
    diff.flatMap((change) => {
      const [, container, below] =
        /ontainers\[([^\]]+)\]\.volumeMounts(\[[^\]]+\]\.mountPath|\[[^\]]+\]|)$/.exec(change.path) ?? [];
      if (container === undefined) return [];
      const paths = below?.endsWith("mountPath") ? [change[side]] : mountPaths(change[side]);
      return paths.flatMap((path) => (typeof path === "string" ? { container, path } : []));
    });
  const kept = mounts("after");
  const unmounted = mounts("before").filter(
    (old) => !kept.some(({ container, path }) => container === old.container && path === old.path),
  );
  // A plain object's diff lists single fields, so its probe is gone once its command or port is and nothing is set.
  const probes = diff.flatMap(({ path }) => {
    const [, start = "", container, probe] = PROBE.exec(path) ?? [];
    const dropped = probe && !diff.some((other) => other.path.startsWith(start) && other.after !== undefined);
    return dropped ? `drops the ${probe} probe of ${container}` : [];
  });
  return [...unmounted.map(({ container, path }) => `unmounts ${path} from ${container}`), ...probes];
}

function mountPaths(value: Json | undefined): readonly (string | undefined)[] {
  return (isList(value) ? value : [value]).map((mount) => stringAt(mount, "mountPath"));
}
