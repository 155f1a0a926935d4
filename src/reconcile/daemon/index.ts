import { connectTo } from "../cluster/connect.ts";
import type { Course } from "../commits/follower.ts";
import { repositoryOf, Source, toApply } from "../commits/source.ts";
import { statusBranchOf } from "../commits/status-branch.ts";
import type { Listener } from "../events.ts";
import type { Address, Listening } from "../listen.ts";
import { Journal } from "../publish/journal.ts";
import { Reconciler } from "../run/reconciler.ts";
import type { Settings } from "../settings.ts";
import { LiveStatus } from "../watch/live.ts";
import { servePage } from "../watch/page.ts";
import { announceTo } from "./announce.ts";
import { createLog, logTo } from "./log.ts";
import { Daemon, type Rhythm } from "./loop.ts";
import { Metrics } from "./metrics.ts";
import { serve } from "./server.ts";

/** After SIGTERM, git has this long to take the last status. Kubernetes kills a Pod after 30 seconds. */
const PARTING_TIME = 20_000;

export interface DaemonOptions extends Rhythm, Pick<Course, "advance" | "allowRollback" | "drift" | "rebind"> {
  readonly listen: Address;
  /** With none, there is no page. */
  readonly uiListen?: Address;
  readonly forgeUrl?: string;
  /** With none, the webhook route is off. */
  readonly webhookSecret?: string;
  readonly logLevel: string;
}

/** `pawl run`. Returns once `signal` has aborted and the Lease is given up. */
export async function runDaemon(settings: Settings, options: DaemonOptions): Promise<void> {
  const log = createLog(options.logLevel);
  const metrics = new Metrics();
  const transfers = new AbortController();
  options.signal.addEventListener("abort", () => setTimeout(() => transfers.abort(), PARTING_TIME).unref());
  const repository = await repositoryOf(settings, transfers.signal);
  const { cluster, close } = await connectTo(settings, "watch");
  try {
    const live = new LiveStatus(() => reconciler.status());
    const listeners = [logTo(log), metrics.listener, announceTo(cluster), live.listener];
    const listener: Listener = (event) => {
      for (const each of listeners) each(event);
    };
    const source = new Source(repository, settings, { ...toApply(settings, cluster), lasting: true });
    const journal = new Journal(repository, settings, options.rebind === true, listener);
    const course = { ...options, runner: "daemon" } as const;
    const reconciler: Reconciler = new Reconciler({ settings, course, cluster, source, journal, listener });
    const daemon = new Daemon({
      cluster,
      reconciler,
      journal,
      listener,
      log,
      metrics,
      options,
      simulated: settings.simulate,
    });
    const server = await serve(options.listen, options.webhookSecret, daemon, log);
    let page: Listening | undefined;
    try {
      // With a repository of its own, so that a reader of the page holds up no push.
      page =
        options.uiListen &&
        (await servePage(await repositoryOf(settings, transfers.signal), options.uiListen, "--ui-listen", {
          poll: options.poll,
          statusBranch: settings.statusBranch,
          forge: options.forgeUrl,
          // A standby makes no pass, so it shows the branch.
          live: () => new Map(daemon.leads && live.status ? [[statusBranchOf(settings), live.status]] : []),
        }));
      const about = { repo: repository.location, source: settings.name, simulated: settings.simulate };
      log.info({ ...about, url: server.url, ui: page?.url }, "started");
      await daemon.run();
    } finally {
      await Promise.all([server.close(), page?.close()]);
    }
    log.info("stopped");
  } finally {
    transfers.abort();
    await close();
  }
}
