declare module "diff3" {
  /** Each region has its merged lines, unless it is a conflict. */
  export default function merge(ours: string[], base: string[], theirs: string[]): { ok?: string[] }[];
}
