export type GitProblem =
  | "no-repository"
  | "no-ref"
  | "denied"
  | "unreachable"
  | "unsupported"
  | "damaged"
  | "conflict"
  | "rejected"
  | "too-large";

/** An error whose message is complete, holds no credential, and is shown to the user with no stack trace. */
export class GitFailure extends Error {
  override readonly name = "GitFailure";
  readonly problem: GitProblem;

  constructor(problem: GitProblem, message: string, options?: ErrorOptions) {
    super(maskCredentials(message), options);
    this.problem = problem;
  }
}

export function isProblem<P extends GitProblem>(error: unknown, problem: P): error is GitFailure & { problem: P } {
  return error instanceof GitFailure && error.problem === problem;
}

/** Hides the user and password of every HTTP(S) URL in a text, since either may be a token. */
export function maskCredentials(text: string): string {
  return text.replace(/\b(https?:\/\/)[^\s/]*@/gi, "$1***@");
}

export function reasonOf(error: unknown): string {
  // A connection that fails on every address of a host has no message of its own.
  if (error instanceof AggregateError && !error.message) return reasonOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}

export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : undefined;
}

/** What a server or a program said, as one short line that is safe to print. */
export function quoteOutput(text: string): string {
  return text
    .replace(/[\s\p{Cc}]+/gu, " ")
    .trim()
    .slice(0, 400);
}
