import type { ProgramCheck } from "../../api/checkup.ts";
import type { Cluster, Outcome } from "../../api/cluster.ts";
import { ACTING_HOOKS, isProbeHook, type Probe, type Workload } from "../../api/desired.ts";
import { podName } from "../../api/names.ts";
import { programsOf, scriptOf } from "../../api/scripts.ts";

const TIMEOUT_SECONDS = 10;
const ABSENT = "exit code 3";
const LOOK = ["-c", 'command -v "$0" >/dev/null || exit 3'];
const NO_SHELL = /executable file|no such file|exit code 12[67]/i;

/** Looks in one instance for the programs of the hooks that act, and has their scripts parsed. None of them runs. */
export async function checkPrograms(
  cluster: Cluster,
  workload: Workload,
  instance: string,
  passed: readonly string[],
): Promise<readonly ProgramCheck[]> {
  const asked = new Map<string, Promise<Outcome>>();
  const ask = (container: string | undefined, command: readonly string[]): Promise<Outcome> => {
    const handler = { type: "exec", container, command } as const;
    const about = { hook: "healthy", part: "hook", subject: instance, host: instance } as const;
    const key = JSON.stringify(handler);
    const call = { ...about, handler, timeoutSeconds: TIMEOUT_SECONDS };
    // One after another: a container with a small CPU limit would answer none of twenty in time.
    const outcome =
      asked.get(key) ?? Promise.all(asked.values()).then(() => cluster.perform({ type: "RunHook", workload, call }));
    asked.set(key, outcome);
    return outcome;
  };
  // A hook that has just passed shows that its program exists, where no shell could tell.
  const proven = passed
    .flatMap((hook) => (isProbeHook(hook) ? commandsIn(workload.hooks[hook]) : []))
    .map(({ container, command }) => `${container} ${command[0]}`);

  const checks = ACTING_HOOKS.flatMap((hook) =>
    [workload.hooks[hook], workload.hooks[hook]?.until].flatMap(commandsIn).flatMap(({ container, command }) => {
      const script = scriptOf(command);
      const shell = script === undefined ? "sh" : (command[0] ?? "sh");
      return programsOf(command).map(async (program): Promise<ProgramCheck> => {
        const about = { hook, program, pod: podName(instance, workload) };
        if (script !== undefined && program === shell) {
          const { status, output = "" } = await ask(container, [shell, "-n", "-c", script]);
          if (status === "done") return { ...about, state: "found" };
          return NO_SHELL.test(output)
            ? { ...about, state: "missing" }
            : { ...about, state: "invalid", message: output };
        }
        if (proven.includes(`${container} ${program}`)) return { ...about, state: "found" };
        const { status, output = "" } = await ask(container, [shell, ...LOOK, program]);
        if (status === "done") return { ...about, state: "found" };
        if (output === ABSENT) return { ...about, state: "missing" };
        return NO_SHELL.test(output)
          ? { ...about, state: "unchecked", message: "the container has no shell to look for it" }
          : { ...about, state: "invalid", message: output };
      });
    }),
  );
  return [...new Map((await Promise.all(checks)).map((one) => [JSON.stringify(one), one])).values()];
}

function commandsIn(probe: Probe | undefined) {
  return probe?.handler.type === "exec" ? [probe.handler] : [];
}
