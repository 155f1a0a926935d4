import { stepLine } from "./transcript.ts";
import { Violation } from "./violation.ts";

/** Neither an update in place nor a claim's deletion waits its turn. */
function isUnordered({ kind, action }) {
  return action === "Update" || (kind === "PersistentVolumeClaim" && action === "Delete");
}

/**
 * Each step taken is one of the forecast's next wave for its Workload, and none is left over. A run that was `cut`, by
 * its time limit or a surprise, has taken only the first of them.
 */
export function checkForecast(foreseen, taken, cut) {
  const ownerOf = (step) => step.workload ?? step.name;
  for (const owner of new Set([...foreseen, ...taken].map(ownerOf))) {
    const [said, did] = [foreseen, taken].map((steps) => steps.filter((step) => ownerOf(step) === owner));
    const left = [...said];
    const isNext = (step) => {
      const wave = left.find((one) => !isUnordered(one))?.wave;
      const index = left.findIndex(
        (one) => stepLine(one) === stepLine(step) && (isUnordered(one) || one.wave === wave),
      );
      return index >= 0 && left.splice(index, 1);
    };
    if (did.every(isNext) && (cut || left.length === 0)) continue;
    const [promised, kept] = [said, did].map((steps) => steps.map(stepLine).join("\n"));
    throw new Violation("the forecast", `it said\n${promised}\nbut pawl ${cut ? "began with" : "did"}\n${kept}`);
  }
}
