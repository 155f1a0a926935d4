import { expect, it } from "vitest";
import { programsOf } from "../../src/api/scripts.ts";

it.each([
  ["patronicttl switchover --force", ["patronicttl"]],
  ["set -e\nA=1 B=$(one x) two | three && exec four", ["set", "one", "three", "four"]],
  ["if ! one; then two; else three; fi; for x in a b; do four $x; done", ["one", "two", "three", "four"]],
  ["one \"a; quoted\" 'b | text' \\\n  continued # a; comment", ["one"]],
  ['case "$1" in\n  primary|master) one ;;\n  *) two ;;\nesac', ["one", "two"]],
  ['one "$(inner "a; b" "$(deep \'"\')") (c; d" && two', ["one", "two"]],
  ["one -h $(PAWL_HOST)", ["one"]],
  ["own() { one; }\nown 2>&1", ["one"]],
  ["command -v one && one || two", ["command", "two"]],
  ["one <<EOF\nSELECT 1;\nEOF", ["one"]],
  ["one; . /library.sh; defined_there", ["one"]],
  ["n=$((a & b)); [[ $n =~ (x|y) ]] && $TOOL x", []],
])("finds in the script %j only the programs that it surely needs", (script, programs) => {
  expect(programsOf(["/bin/bash", "-ec", script])).toEqual(["/bin/bash", ...programs]);
});

it("takes the first word of a command that is no script", () => {
  expect(programsOf(["psql", "-c", "select 1; select 2"])).toEqual(["psql"]);
});
