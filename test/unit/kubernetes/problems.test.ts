import { expect, test } from "vitest";
import { readPod } from "../../../src/kubernetes/workload/pod.ts";
import { problem } from "../../../src/kubernetes/workload/warnings.ts";
import { isAtWork } from "../../../src/plan/facts/pauses.ts";

const DOWN_SINCE = "2025-01-01T12:00:00Z";
const conditions = [
  { type: "Ready", status: "False", lastTransitionTime: DOWN_SINCE },
  { type: "Initialized", status: "True" },
];
const problemOf = (status) => readPod({ status: { conditions, containerStatuses: [status] } }).problem;
const terminated = { exitCode: 1, reason: "Error", finishedAt: "2025-01-01T12:00:30Z" };

test("each round of a failing container has one name", () => {
  const crashing = [
    { state: { terminated } },
    { state: { waiting: { reason: "CrashLoopBackOff", message: "back-off 20s" } }, lastState: { terminated } },
    { state: { running: {} }, lastState: { terminated } },
  ];
  expect(crashing.map(problemOf)).toEqual(Array(3).fill("CrashLoopBackOff"));
  const pulling = ["ErrImagePull", "ImagePullBackOff"].map((reason) => ({
    state: { waiting: { reason, message: reason } },
  }));
  expect(pulling.map(problemOf)).toEqual(["ImagePullBackOff", "ImagePullBackOff"]);
  expect(problemOf({ state: { terminated: { ...terminated, reason: "OOMKilled" } } })).toBe(
    "CrashLoopBackOff: OOMKilled",
  );
});

test("starting up, a finished init container and a crash of long ago are no problem", () => {
  expect(problemOf({ state: { waiting: { reason: "ContainerCreating" } } })).toBeUndefined();
  const old = { ...terminated, finishedAt: "2024-01-01T00:00:00Z" };
  expect(problemOf({ state: { running: {} }, lastState: { terminated: old } })).toBeUndefined();
  const initialising = (exitCode) =>
    readPod({ status: { initContainerStatuses: [{ state: { terminated: { exitCode } } }] } });
  expect([initialising(0).problem, initialising(1).problem]).toEqual([undefined, "Init:CrashLoopBackOff"]);
  expect(initialising(1)).toMatchObject({ hasRun: true, running: false });
});

test("a Pod whose sidecar runs alone says which container does not", () => {
  const containerStatuses = [
    { name: "db", state: { terminated } },
    { name: "proxy", state: { running: {} } },
  ];
  const pod = readPod({ status: { containerStatuses } });
  const workload = (container) => ({
    pools: [{ template: { spec: { containers: [{ name: "db" }, { name: "proxy" }] } } }],
    hooks: { pause: { handler: { type: "exec", container } } },
  });
  expect(pod).toMatchObject({ running: true, stopped: ["db"] });
  expect([undefined, "db", "proxy"].map((name) => isAtWork(workload(name), pod))).toEqual([false, false, true]);
  expect(isAtWork(workload("proxy"), { ...pod, stopped: ["proxy"] })).toBe(true);
});

test("a message loses what differs between attempts", () => {
  const message = "volume pvc-0b6f2f0e-8c1d-4f7a-9a55-1c2d3e4f5a6b failed at 2025-01-01T12:00:00Z, retry in 1m4s";
  expect(problem("FailedMount", message)).toBe("FailedMount: volume pvc-… failed at …, retry in …");
  expect(problem("FailedCreate", "exceeded quota: q, requested: cpu=500m, used: cpu=2, limited: cpu=2")).toBe(
    "FailedCreate: exceeded quota: q, requested: cpu=500m, limited: cpu=2",
  );
});
