import { type Execution, Execution_State } from "hivecorp-client/tools";
import { type Schedule, type Task, Task_State } from "hivecorp-client/work";
import { useStore } from "@/lib/store";
import { rpc } from "./calls";
import { type Pages, type Read, useAll, usePages } from "./queries";
import { hasBoard } from "./transport";

// A call that waits in a chat makes no board event, so it is found by asking.
const POLLED = { everyMs: 4_000, inBackground: true };
const SELDOM = { everyMs: 30_000, inBackground: true };

export interface Waiting {
  approvals: Pages<Execution>;
  tasks: Pages<Task>;
  /** Those that Hive or an admin paused. */
  schedules: Read<Schedule[]>;
  /** False in an installation with no work service, which has no tasks or schedules. */
  hasBoard: boolean;
  /** How many are loaded. */
  count: number;
  hasMore: boolean;
}

/** All that waits for a person, newest first. */
export function useWaiting(): Waiting {
  const approvals = usePages(
    rpc.listExecutions,
    { state: Execution_State.AWAITING_APPROVAL },
    (page) => page.executions,
    POLLED,
  );
  const tasks = usePages(
    rpc.listTasks,
    { state: Task_State.NEEDS_PERSON },
    (page) => page.tasks,
    SELDOM,
  );
  const all = useAll(rpc.listSchedules, {}, (page) => page.schedules, SELDOM);
  const stopped = all.data?.filter((schedule) => schedule.paused && schedule.reason);
  return {
    approvals,
    tasks,
    schedules: {
      data: stopped,
      error: all.error,
      isFetching: all.isFetching,
      refetch: all.refetch,
    },
    hasBoard: useStore(hasBoard),
    count: [approvals.data, tasks.data, stopped].reduce(
      (sum, list) => sum + (list?.length ?? 0),
      0,
    ),
    hasMore: approvals.hasMore || tasks.hasMore,
  };
}
