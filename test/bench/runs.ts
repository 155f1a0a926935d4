import { duration, median, size } from "./measure.ts";

export interface Run {
  ms: number;
  /** With that of the programs that it runs, such as git and helm, and without that of any server. */
  cpu: number;
  bytes: number;
}

/** Each contender's median times and highest peak. They take turns, so that a busy moment falls on all alike. */
export async function sideBySide(rounds: number, ...contenders: (() => Promise<Run>)[]): Promise<Run[]> {
  const samples = contenders.map((): Run[] => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, contender] of contenders.entries()) samples[index].push(await contender());
  }
  return samples.map((runs) => ({
    ms: median(runs.map(({ ms }) => ms)),
    cpu: median(runs.map(({ cpu }) => cpu)),
    bytes: Math.max(...runs.map(({ bytes }) => bytes)),
  }));
}

export const beside = (ours: Run, theirs: Run) =>
  [
    `${duration(ours.ms)} against ${duration(theirs.ms)}`,
    `processor time ${duration(ours.cpu)} against ${duration(theirs.cpu)}`,
    `${size(ours.bytes)} against ${size(theirs.bytes)}`,
  ].join("; ");
