import { useEffect, useState } from "preact/hooks";
import { messageOf } from "../../api/failure.ts";
import type { ChapterView, SiteView, StateView } from "../view.ts";

const POLL_MS = 1000;
const RETRY_MS = 2000;
const ANSWER_MS = 20_000;

export interface Data {
  readonly site?: SiteView;
  readonly state?: StateView;
  /** The server does not answer, so the rest is what it last said. */
  readonly away?: true;
}

async function get<T>(path: string): Promise<T> {
  const response = await fetch(path, { signal: AbortSignal.timeout(ANSWER_MS) });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** Follows the server. A hidden tab asks nothing, and so causes no fetch from git. */
export function useData(): Data {
  const [data, setData] = useState<Data>({});
  useEffect(() => {
    let known: Data = {};
    const poll = async () => {
      try {
        if (!document.hidden || !known.site) {
          const state = await get<StateView>("api/state");
          known = {
            state,
            site: state.version === known.state?.version ? known.site : await get<SiteView>("api/site"),
          };
        }
      } catch {
        known = { ...known, away: true };
      }
      setData(known);
      setTimeout(poll, POLL_MS);
    };
    void poll();
  }, []);
  return data;
}

/** It is read again whenever `version` changes, and until that succeeds. */
export function useTimeline(
  name: string,
  workload: string,
  version: unknown,
): { chapters?: readonly ChapterView[]; problem?: string } {
  const [timeline, setTimeline] = useState<ReturnType<typeof useTimeline>>({});
  useEffect(() => {
    let wanted = true;
    const read = async () => {
      if (!wanted) return;
      try {
        const chapters = await get<readonly ChapterView[]>(`api/timeline?${new URLSearchParams({ name, workload })}`);
        if (wanted) setTimeline({ chapters });
      } catch (error) {
        if (wanted) setTimeline(({ chapters }) => ({ chapters, problem: messageOf(error) }));
        setTimeout(read, RETRY_MS);
      }
    };
    void read();
    return () => {
      wanted = false;
    };
  }, [name, workload, version]);
  return timeline;
}
