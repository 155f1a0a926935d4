import type { Json } from "../json.ts";

const NANO = 10n ** 9n;
const DECIMAL = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const QUANTITY = /^([+-]?)(\d*)(?:\.(\d*))?(?:[eE]([+-]?\d{1,3})|([KMGTPE]i)|([numkMGTPE]))?$/;

/** A Kubernetes quantity in billionths, rounded away from zero as Kubernetes does; undefined if it is none. */
export function parseQuantity(value: Json | undefined): bigint | undefined {
  if (typeof value !== "string" && typeof value !== "number" && typeof value !== "bigint") return undefined;
  const match = QUANTITY.exec(String(value));
  if (!match) return undefined;
  const [, sign, whole = "", fraction = "", exponent, binary, decimal = ""] = match;
  if (whole + fraction === "") return undefined;
  const digits = BigInt(whole + fraction) * 1024n ** BigInt(binary ? BINARY.indexOf(binary) + 1 : 0);
  const power = Number(exponent ?? 0) + 3 * DECIMAL.indexOf(decimal) - fraction.length;
  const scale = 10n ** BigInt(Math.abs(power));
  const nanos = power >= 0 ? digits * scale : (digits + scale - 1n) / scale;
  return sign === "-" ? -nanos : nanos;
}

/** One spelling for each value. Revisions are hashes of it, so its output must never change. */
export function formatQuantity(nanos: bigint): string {
  if (nanos === 0n) return "0";
  let digits = nanos;
  let step = 0;
  for (; digits % 1000n === 0n && step < DECIMAL.length - 1; step++) digits /= 1000n;
  const decimal = `${digits}${DECIMAL[step]}`;
  if (nanos % (1024n * NANO) !== 0n) return decimal;
  let units = nanos / (1024n * NANO);
  let power = 0;
  for (; units % 1024n === 0n && power < BINARY.length - 1; power++) units /= 1024n;
  const binary = `${units}${BINARY[power]}`;
  return binary.length <= decimal.length ? binary : decimal;
}

export function canonicalQuantity(value: Json | undefined): string | undefined {
  const nanos = parseQuantity(value);
  return nanos === undefined ? undefined : formatQuantity(nanos);
}

/** Negative, zero or positive, by value. What is no quantity counts as zero. */
export function compareQuantities(left: Json | undefined, right: Json | undefined): number {
  const difference = (parseQuantity(left) ?? 0n) - (parseQuantity(right) ?? 0n);
  return difference < 0n ? -1 : difference > 0n ? 1 : 0;
}
