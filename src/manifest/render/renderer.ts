import type { Capabilities } from "../../api/capabilities.ts";
import type { Counts } from "../../api/counts.ts";
import type { Diagnostic } from "../../api/diagnostic.ts";
import type { Json, JsonObject } from "../../api/json.ts";
import type { DeclaredObject, ObjectName } from "../../api/objects.ts";
import type { DeclaredRelease, Footing } from "../../api/releases.ts";
import type { Folders } from "../read/folders.ts";
import type { YamlDocument } from "../read/yaml.ts";
import type { Consultation } from "./ground.ts";
import type { Pattern } from "./pattern.ts";

/** What every renderer returns: a job whose inputs have been found in the repository, and which has yet to run. */
export interface Rendering {
  /** What finding them showed. After an error it must not run. */
  readonly diagnostics: readonly Diagnostic[];
  /** Changes with any input, but not with the version of helm or kustomize. */
  readonly fingerprint: string;
  /** The chart folders and values files that it uses, which are no manifests. */
  readonly inputs: readonly string[];
  /** Needs no key: secret and random values come out as stand-ins. */
  run(): Promise<Output>;
  /** Whether the cluster still says what it said to an earlier `run`, which may have been another process's. */
  holds(releases: readonly RenderedRelease[]): Promise<boolean>;
  /** The plain text of its encrypted files. */
  decrypt(): Promise<Revealed>;
  /** Renders its charts with their real values, for the stand-ins of an earlier `run`. */
  draw(blanks: readonly Blanks[], means: Means): Promise<Drawn>;
}

/** What a real render is given. */
export interface Means {
  readonly decrypted: Revealed;
  /** By the slot's id: the generated values that exist already. */
  readonly kept: ReadonlyMap<string, string>;
  /** The real body of an object that the commit applies before the chart. */
  declared(name: ObjectName): Promise<JsonObject | undefined>;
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
  readonly consultation: Consultation;
  /** The commit is about to be applied, and so has been accepted. */
  readonly applies: boolean;
  /** What the files, and the renderings before this one, declare. */
  declared(name: ObjectName): DeclaredObject | undefined;
}

export type Environment = Readonly<Record<string, string | undefined>>;

export interface Document extends Omit<YamlDocument, "root"> {
  /** Absent where its own `replicas` are all that is written. */
  readonly counts?: Counts;
  /** It comes from a chart's `crds/`. */
  readonly fromCrds?: boolean;
}

export interface Output {
  readonly documents: readonly Document[];
  readonly diagnostics: readonly Diagnostic[];
  /** The encrypted files that went into it. */
  readonly encrypted?: readonly string[];
  readonly blanks?: readonly Blanks[];
  readonly releases?: readonly RenderedRelease[];
}

/** A release, with what its output depends on in the cluster. */
export interface RenderedRelease extends DeclaredRelease {
  readonly id: string;
  /** A digest of what the cluster remembered of it, and what that meant for the render. */
  readonly basis: string;
  readonly footing: Footing;
  /** A digest of the answers to its questions. */
  readonly heard: string;
  /** Why it must not be applied. */
  readonly held?: string;
  /** The names of what it has from `crds/`, and the version of its chart. */
  readonly definitions: readonly string[];
  readonly version: string;
  /** A secret went into it. */
  readonly hasSecrets: boolean;
}

/** Where the output of one Helm release has stand-ins, so that another render can fill them. */
export interface Blanks {
  readonly release: string;
  /** It was given dummies for encrypted values, or for a Secret of somebody else's. */
  readonly secret: boolean;
  /** These three are as the planned renders had them. */
  readonly deep: boolean;
  readonly unserved: readonly string[];
  readonly footing: Footing;
  readonly documents: readonly {
    readonly label: string;
    /** Of the document with its stand-ins. */
    readonly digest: string;
    readonly fields: readonly Blank[];
  }[];
}

export interface Blank {
  readonly path: readonly string[];
  readonly standIn: string;
  readonly pattern: Pattern;
}

/** By stand-in. */
export function patternsOf(blanks: readonly Blanks[]): ReadonlyMap<string, Pattern> {
  const fields = blanks.flatMap(({ documents }) => documents.flatMap((document) => document.fields));
  return new Map(fields.map(({ standIn, pattern }) => [standIn, pattern]));
}

export interface Revealed {
  /** By stand-in. */
  readonly values: ReadonlyMap<string, Json | Uint8Array>;
  /** Why some are missing. None quotes a value. */
  readonly failures: readonly string[];
}

export interface Drawn extends Revealed {
  /** By the slot's id: what the chart was given. */
  readonly chosen?: ReadonlyMap<string, string>;
}

export function failed(...diagnostics: readonly Diagnostic[]): Output {
  return { documents: [], diagnostics };
}

export function unrevealed(failure: string): Revealed {
  return { values: new Map(), failures: [failure] };
}

export function together(parts: readonly Drawn[]): Drawn {
  return {
    chosen: new Map(parts.flatMap(({ chosen = [] }) => [...chosen])),
    values: new Map(parts.flatMap(({ values }) => [...values])),
    failures: parts.flatMap(({ failures }) => failures),
  };
}
