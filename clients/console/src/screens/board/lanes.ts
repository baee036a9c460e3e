// Reading a board. A lane is the tasks of one state, and pages by itself.

import { Task_State as State, type Task } from "hivecorp-client/work";
import { rpc } from "@/api/calls";
import { type Pages, type Read, type ReadOptions, useAll, usePages } from "@/api/queries";
import { milliseconds } from "@/lib/format";

const PAGE_SIZE = 25;
/** Spending makes no event, so it is found by asking. */
export const SPENDING = { everyMs: 5_000 };

export interface Lanes {
  /** All that are loaded, by id. */
  tasks: Map<string, Task>;
  of(state: State): Task[];
  /** None for a sprint, which has few enough tasks to be read whole. */
  pages: Partial<Record<State, Pages<Task>>>;
}

export function useLanes(roomId: string, sprintId: string): Read<Lanes> {
  const enabled = !sprintId;
  const pages = {
    [State.BACKLOG]: useLane(roomId, State.BACKLOG, { enabled }),
    [State.TODO]: useLane(roomId, State.TODO, { enabled }),
    [State.RUNNING]: useLane(roomId, State.RUNNING, { enabled, ...SPENDING }),
    [State.CHECKING]: useLane(roomId, State.CHECKING, { enabled }),
    [State.IN_REVIEW]: useLane(roomId, State.IN_REVIEW, { enabled }),
    [State.NEEDS_PERSON]: useLane(roomId, State.NEEDS_PERSON, { enabled }),
    [State.DONE]: useLane(roomId, State.DONE, { enabled }),
    [State.CANCELLED]: useLane(roomId, State.CANCELLED, { enabled }),
  };
  const ofSprint = useAll(rpc.listTasks, { sprintId }, (page) => page.tasks, {
    enabled: !enabled,
    ...SPENDING,
  });
  const reads: Read<Task[]>[] = sprintId ? [ofSprint] : Object.values(pages);

  // The lanes are read at different moments, so a task that is moving may be in two.
  const tasks = new Map<string, Task>();
  for (const task of reads.flatMap((read) => read.data ?? [])) {
    const twin = tasks.get(task.id);
    if (!twin || milliseconds(task.updateTime) > milliseconds(twin.updateTime))
      tasks.set(task.id, task);
  }
  const ordered = [...tasks.values()];
  if (sprintId) ordered.reverse(); // into the order of its plan
  const of = (state: State) => ordered.filter((task) => task.state === state);
  return {
    data: reads.every((read) => read.data) ? { tasks, of, pages: enabled ? pages : {} } : undefined,
    error: reads.find((read) => read.error)?.error ?? null,
    isFetching: reads.some((read) => read.isFetching),
    refetch: () => reads.map((read) => read.refetch()),
  };
}

function useLane(roomId: string, state: State, options: ReadOptions): Pages<Task> {
  const request = { roomId, state, pageSize: PAGE_SIZE };
  return usePages(rpc.listTasks, request, (page) => page.tasks, options);
}
