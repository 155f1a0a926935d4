/** Where a `--name` has its files and its state. A flag that has its default is left out. */
export interface Flags {
  readonly branch?: string;
  readonly path?: string;
  readonly namespace?: string;
  readonly stateNamespace?: string;
  readonly statusBranch?: string;
}

/** A status or a plan. */
export interface Scope {
  readonly name: string;
  readonly simulated?: boolean;
  readonly flags?: Flags;
}

const NEEDED = {
  suspend: ["stateNamespace"],
  resume: ["stateNamespace"],
  fold: ["path", "namespace", "statusBranch"],
} as const;

/** A command that acts on this very `--name` when it is run as printed, from the root of a checkout. */
export function commandFor({ name, simulated, flags }: Scope, verb: keyof typeof NEEDED, workload?: string): string {
  const given = Object.fromEntries(NEEDED[verb].map((flag) => [flag, flags?.[flag]]));
  return commandLine(["pawl", verb, workload], {
    name: name === "default" ? undefined : name,
    ...given,
    simulate: simulated,
  });
}

/** `{stateNamespace: "ops", simulate: true}` is `--state-namespace ops --simulate`. */
export function commandLine(
  words: readonly (string | undefined)[],
  flags: Readonly<Record<string, string | boolean | undefined>> = {},
): string {
  const options = Object.entries(flags).flatMap(([key, value]) => {
    const flag = `--${key.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)}`;
    return !value ? [] : value === true ? [flag] : [flag, value];
  });
  return [...words.filter((word) => word !== undefined), ...options].map(shellWord).join(" ");
}

function shellWord(word: string): string {
  return /^[\w./:=@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
