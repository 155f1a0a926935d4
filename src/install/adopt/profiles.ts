import type { AdoptedSet, ProfileChoice } from "../../api/adoption.ts";
import type { Cluster } from "../../api/cluster.ts";
import type { Desired, Workload } from "../../api/desired.ts";
import { type JsonObject, objectsAt, own, sameJson } from "../../api/json.ts";
import { keyOf } from "../../api/names.ts";
import type { ClusterView } from "../../api/observed.ts";
import type { ObservedStatefulSet } from "../../api/stateful-set.ts";
import type { Value } from "../../manifest/build/parameters.ts";
import { type Profile, parametersOf, withProfile } from "../../manifest/build/profile.ts";
import { type Heard, hear } from "../../reconcile/check/hear.ts";

const FIND_TIMEOUT_SECONDS = 10;

export interface Site {
  readonly cluster: Cluster;
  readonly view: ClusterView;
  readonly desired: Desired;
  readonly workload: Workload;
  readonly set: ObservedStatefulSet;
}

type Trial = ProfileChoice & { readonly reason?: string };

/** Tries each profile in each container, first to last, and takes the first whose asking hooks pass on every Ready Pod. */
export async function chooseProfile(
  site: Site,
  profiles: readonly Profile[],
): Promise<Pick<AdoptedSet, "profile" | "tried">> {
  const containers = objectsAt(site.set.template, "spec", "containers").map(({ name }) => String(name));
  const tried: AdoptedSet["tried"][number][] = [];
  for (const container of containers) {
    const trials = await Promise.all(
      profiles.map((profile) => tryProfile(site, profile, containers.length > 1 ? container : undefined)),
    );
    const profile = trials.find(({ reason }) => reason === undefined);
    tried.push(...trials.flatMap(({ reason, ...choice }) => (reason === undefined ? [] : { ...choice, reason })));
    if (profile) return { profile, tried };
  }
  return { tried };
}

async function tryProfile(site: Site, profile: Profile, container: string | undefined): Promise<Trial> {
  const values = await findValues(site, profile, container);
  const choice = {
    name: profile.name,
    ...(container && { container }),
    ...(Object.keys(values).length > 0 && { with: values }),
  };
  const [missing] =
    parametersOf(profile.spec).find(([name, one]) => (one.default ?? own(values, name)) === undefined) ?? [];
  if (missing) return { ...choice, reason: `its parameter ${missing} needs a value` };
  const user = { workload: site.workload, use: choice, own: {}, newFields: [] };
  const { workload } = withProfile(user, profile);
  const reason = misfit(
    (await hear(site.cluster, site.view, site.desired, workload, { stopsAtFailure: true })).findings,
  );
  return reason === undefined ? choice : { ...choice, reason };
}

function misfit({ instances, programs }: Heard["findings"]): string | undefined {
  const answers = instances.flatMap(({ pod, hooks }) => hooks.map((answer) => ({ pod, ...answer })));
  const failed = answers.find(({ ok }) => !ok);
  if (failed) return `its ${failed.hook} hook fails in ${failed.pod}: ${failed.output}`;
  if (answers.length === 0) return instances.some(({ ready }) => ready) ? "it has no asking hook" : "no Pod is Ready";
  const lacking = programs.find(({ state }) => state === "missing" || state === "invalid");
  return (
    lacking && `its ${lacking.hook} hook needs ${lacking.program}: ${lacking.message ?? `${lacking.pod} has none`}`
  );
}

/** Asks one Pod for each parameter that says how to `find` it. */
async function findValues({ cluster, view, workload }: Site, { spec }: Profile, container: string | undefined) {
  const pods = Object.entries(own(view.workloads, keyOf(workload))?.pods ?? {});
  const [host] = pods.find(([, pod]) => pod.readySince !== undefined) ?? [];
  const found = parametersOf(spec).map(async ([name, { find, type, default: usual }]): Promise<[string, Value][]> => {
    if (!find || host === undefined) return [];
    const handler = { type: "exec", container, command: find } as const;
    // The answer goes into git. Like a member's id, it is refused if it holds a value of a Secret.
    const call = {
      hook: "memberId",
      part: "hook",
      subject: host,
      host,
      handler,
      timeoutSeconds: FIND_TIMEOUT_SECONDS,
    } as const;
    const outcome = await cluster.perform({ type: "RunHook", workload, call });
    const text = "value" in outcome ? outcome.value : "";
    const value = type === "list" ? text.split("\n") : type === "integer" ? Number(text) : text;
    return text === "" || sameJson(value, usual) || (type === "integer" && !Number.isInteger(value))
      ? []
      : [[name, value]];
  });
  return Object.fromEntries((await Promise.all(found)).flat()) satisfies JsonObject;
}
