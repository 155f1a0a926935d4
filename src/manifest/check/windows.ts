import type { Workload } from "../../api/desired.ts";
import { wallClock } from "../../api/windows.ts";
import { quote, type Report } from "../findings/report.ts";
import { suggestion } from "../findings/suggest.ts";

export function checkWindows({ rollout }: Workload, report: Report): void {
  for (const [index, { from, to, timeZone }] of (rollout.windows ?? []).entries()) {
    const pointer = `/spec/rollout/windows/${index}`;
    if (from === to) {
      report(
        `${pointer}/to`,
        "InvalidValue",
        'This window closes as it opens. For a whole day, write from "00:00" to "24:00".',
      );
    }
    if (!isZone(timeZone)) {
      const hint = suggestion(timeZone, Intl.supportedValuesOf("timeZone")) || " Write one like Europe/Berlin or UTC.";
      report(`${pointer}/timeZone`, "InvalidValue", `${quote(timeZone)} is no time zone.${hint}`);
    }
  }
}

/** Later versions of Node also take an offset, which a commit must not depend on. */
function isZone(name: string): boolean {
  try {
    return /^[A-Za-z]/.test(name) && Number.isFinite(wallClock(name, 0));
  } catch (error) {
    if (error instanceof RangeError) return false;
    throw error;
  }
}
