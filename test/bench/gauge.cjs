// Loaded into the command under measurement, to tell what only the process itself knows.
const { readFileSync, writeFileSync } = require("node:fs");
const { BENCH_USAGE, BENCH_PROFILE } = process.env;

/** The milliseconds of processor time of the programs that it has waited for. proc(5) gives them in hundredths. */
function ofPrograms() {
  const fields = readFileSync("/proc/self/stat", "utf8").split(") ").at(-1).split(" ");
  return 10 * (Number(fields[13]) + Number(fields[14]));
}

if (BENCH_USAGE) {
  process.on("exit", () =>
    writeFileSync(BENCH_USAGE, JSON.stringify({ ...process.resourceUsage(), programs: ofPrograms() })),
  );
}

if (BENCH_PROFILE) {
  const session = new (require("node:inspector").Session)();
  session.connect();
  session.post("Profiler.enable");
  session.post("Profiler.start");
  const file = `${BENCH_PROFILE}/${Date.now()}-${process.argv[2]}.cpuprofile`;
  process.on("exit", () =>
    session.post("Profiler.stop", (_, { profile }) => writeFileSync(file, JSON.stringify(profile))),
  );
}

if (globalThis.gc) {
  process.on("SIGUSR2", () => {
    globalThis.gc();
    globalThis.gc();
    console.error(JSON.stringify(process.memoryUsage()));
  });
}
