import type { Diagnostic } from "../../api/diagnostic.ts";

/** What every renderer returns: a job whose inputs have been gathered from the repository, and which has yet to run. */
export interface Rendering {
  /** The file that asks for it. Errors in its output are reported there. */
  readonly file: string;
  /** What gathering found. After an error it must not run. */
  readonly diagnostics: readonly Diagnostic[];
  /** Changes whenever the output could. */
  readonly fingerprint: string;
  /** YAML, or why there is none. */
  run(): Promise<Uint8Array | Diagnostic[]>;
}
