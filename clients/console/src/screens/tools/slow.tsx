// An import or a fetch can take minutes. It goes on if its dialog is closed, so the page says how
// it stands.

import { LoaderCircle } from "lucide-react";
import { owner } from "@/lib/draft";
import { t } from "@/lib/language";
import { Store, useStore } from "@/lib/store";
import { Button } from "@/ui/Button";
import { describeError, Notice } from "@/ui/states";

type Kind = "source" | "repository";

interface Job {
  kind: Kind;
  id: string;
  error?: Error;
}

const jobs = new Store<Job[]>([]);
owner.subscribe(() => jobs.set([]));

function forget(isOver: (job: Job) => boolean): void {
  jobs.set(jobs.get().filter((job) => !isOver(job)));
}

export function forgetFailures(): void {
  forget((job) => !!job.error);
}

export async function slowly<Result>(
  kind: Kind,
  id: string,
  work: Promise<Result>,
): Promise<Result> {
  const job: Job = { kind, id };
  forgetFailures();
  jobs.set([...jobs.get(), job]);
  try {
    return await work;
  } catch (error) {
    if (jobs.get().includes(job)) jobs.set([...jobs.get(), { ...job, error: error as Error }]);
    throw error;
  } finally {
    forget((each) => each === job);
  }
}

function AtWork({ job: { kind, id } }: { job: Job }) {
  return (
    <div className="notice tone-info" role="status">
      <LoaderCircle aria-hidden className="spin" />
      <p className="grow text">
        {kind === "source"
          ? t(
              `Importing ${id}. A large source can take a few minutes.`,
              `${id} 가져오는 중입니다. 큰 소스는 몇 분이 걸릴 수 있습니다.`,
            )
          : t(
              `Fetching ${id} from its origin. A large repository can take a few minutes.`,
              `원격에서 ${id} 가져오는 중입니다. 큰 저장소는 몇 분이 걸릴 수 있습니다.`,
            )}
      </p>
    </div>
  );
}

/** For a dialog, which shows a failure itself. */
export function Progress({ kind, id }: { kind: Kind; id: string }) {
  const job = useStore(jobs).find((each) => each.kind === kind && each.id === id && !each.error);
  if (!job) return null;
  return (
    <div className="tools-progress">
      <AtWork job={job} />
    </div>
  );
}

/** For a list or, with an id, a drawer, while no form is open. */
export function Jobs({ kind, id }: { kind: Kind; id?: string }) {
  const own = useStore(jobs).filter((job) => job.kind === kind && (!id || job.id === id));
  if (!own.length) return null;
  const dismiss = (
    <Button small onClick={forgetFailures}>
      {t("Dismiss", "닫기")}
    </Button>
  );
  return (
    <div className="tools-jobs stack tight">
      {own.map((job) =>
        job.error ? (
          <Notice
            key={job.id}
            tone="bad"
            title={
              kind === "source"
                ? t(`${job.id} could not be imported`, `${job.id} 가져오기에 실패했습니다`)
                : t(`${job.id} could not be saved`, `${job.id} 저장에 실패했습니다`)
            }
            action={dismiss}
          >
            <p className="text">{describeError(job.error)}</p>
          </Notice>
        ) : (
          <AtWork key={job.id} job={job} />
        ),
      )}
    </div>
  );
}
