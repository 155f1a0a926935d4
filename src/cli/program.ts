import { Command } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { maskCredentials } from "../git/failure.ts";
import { safeText } from "../status/plain-text.ts";
import { registerAction } from "./action.ts";
import { registerAdopt } from "./adopt.ts";
import { registerBrake } from "./brake.ts";
import { registerCheck } from "./check.ts";
import { registerDemo } from "./demo.ts";
import { withExamples } from "./flags.ts";
import { registerFold } from "./fold.ts";
import { registerInit } from "./init.ts";
import { registerOp } from "./op.ts";
import { registerPlan } from "./plan.ts";
import { registerProfile } from "./profile.ts";
import { registerReconcile } from "./reconcile.ts";
import { registerRun } from "./run.ts";
import { registerStatus } from "./status.ts";
import { registerUi } from "./ui.ts";
import { registerValidate } from "./validate.ts";
import { registerWait } from "./wait.ts";

const FOOTER = `
Each flag but an Operation's fields may also be set in the environment: --state-namespace is PAWL_STATE_NAMESPACE.
Exit codes: 0 done; 1 failed, invalid, held or stalled; 2 still progressing, or changes found with plan --exit-code.`;

export function createProgram(): Command {
  const program = new Command("pawl")
    .description("A GitOps reconciler for stateful Kubernetes workloads: it plans each step, and takes one at a time.")
    .version(manifest.version)
    .enablePositionalOptions()
    .exitOverride()
    .configureOutput({ outputError: (text, write) => write(safeText(maskCredentials(text))) })
    .showHelpAfterError("Add --help to see the flags and some examples.")
    .addHelpText("afterAll", FOOTER);
  registerValidate(program);
  registerPlan(program);
  registerReconcile(program);
  registerRun(program);
  registerStatus(program);
  registerUi(program);
  registerAdopt(program);
  registerCheck(program);
  registerWait(program);
  registerProfile(program);
  registerOp(program);
  registerFold(program);
  registerBrake(program);
  registerInit(program);
  registerDemo(program);
  registerAction(program);
  return withExamples(
    program,
    ["pawl demo", "A tour that needs no cluster"],
    ["pawl plan --path clusters/prod", "What would the files in this work tree do?"],
    ["pawl reconcile --repo https://example.com/shop.git", "Roll out the branch's tip"],
  );
}
