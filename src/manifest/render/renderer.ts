import type { Capabilities } from "../../api/capabilities.ts";
import type { Counts } from "../../api/counts.ts";
import type { Diagnostic } from "../../api/diagnostic.ts";
import type { Json } from "../../api/json.ts";
import type { Folders } from "../read/folders.ts";
import type { YamlDocument } from "../read/yaml.ts";

/** What every renderer returns: a job whose inputs have been found in the repository, and which has yet to run. */
export interface Rendering {
  /** What finding them showed. After an error it must not run. */
  readonly diagnostics: readonly Diagnostic[];
  /** Changes with any input, but not with the version of helm or kustomize. */
  readonly fingerprint: string;
  /** The chart folders and values files that it uses, which are no manifests. */
  readonly inputs: readonly string[];
  /** Needs no key: encrypted and random values come out as stand-ins. */
  run(): Promise<Output>;
  /** The real values for the stand-ins of an earlier `run`, which may have been another process's. */
  reveal(blanks: readonly Blanks[]): Promise<Revealed>;
}

export interface Surroundings {
  readonly repository: Folders;
  /** For a release that names none. */
  readonly namespace: string;
  /** Where downloads and decryption find their credentials. A template never sees it. */
  readonly env: Environment;
  /** The folder that keeps downloaded charts. */
  readonly downloads?: string;
  /** Undefined where no cluster is known. */
  capabilities(): Promise<Capabilities | undefined>;
}

export type Environment = Readonly<Record<string, string | undefined>>;

export interface Document extends Omit<YamlDocument, "root"> {
  /** Absent where its own `replicas` are all that is written. */
  readonly counts?: Counts;
}

export interface Output {
  readonly documents: readonly Document[];
  readonly diagnostics: readonly Diagnostic[];
  /** The encrypted files that went into it. */
  readonly encrypted?: readonly string[];
  readonly blanks?: readonly Blanks[];
}

/** Where the output of one Helm release has stand-ins, so that another render can fill them. */
export interface Blanks {
  readonly release: string;
  readonly encrypted: boolean;
  readonly documents: readonly {
    readonly label: string;
    /** Of the document with its stand-ins. */
    readonly digest: string;
    readonly fields: readonly { readonly path: readonly string[]; readonly standIn: string }[];
  }[];
}

export interface Revealed {
  /** By stand-in. */
  readonly values: ReadonlyMap<string, Json | Uint8Array>;
  /** Why some are missing. None quotes a value. */
  readonly failures: readonly string[];
}

export function failed(...diagnostics: readonly Diagnostic[]): Output {
  return { documents: [], diagnostics };
}

export function unrevealed(failure: string): Revealed {
  return { values: new Map(), failures: [failure] };
}

export function together(parts: readonly Revealed[]): Revealed {
  return {
    values: new Map(parts.flatMap(({ values }) => [...values])),
    failures: parts.flatMap(({ failures }) => failures),
  };
}
