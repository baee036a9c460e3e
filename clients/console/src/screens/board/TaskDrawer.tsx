import {
  ResolveTaskRequest_Decision as Decision,
  Task_State as State,
  type Task,
} from "hivecorp-client/work";
import { Pencil, Play, Undo2 } from "lucide-react";
import { useRights } from "@/api/caller";
import { call, rpc } from "@/api/calls";
import { useAction, useRpc } from "@/api/queries";
import { here, Link, navigate, useParameters } from "@/lib/address";
import { updateMask } from "@/lib/form";
import { t } from "@/lib/language";
import { AcceptTask, CancelTask } from "@/parts/TaskDecision";
import { mayStart, mayStop } from "@/parts/taskRights";
import { Button, LinkButton } from "@/ui/Button";
import { Drawer } from "@/ui/Dialog";
import { Failure, Loaded } from "@/ui/states";
import { Changes } from "./Changes";
import { SPENDING } from "./lanes";
import { TaskBadges } from "./TaskCard";
import { TaskDetails } from "./TaskDetails";
import { TaskForm } from "./TaskForm";
import { AT_WORK, hasEnded, StateName } from "./taskStates";

export function TaskDrawer({ id }: { id: string }) {
  const { view, edit } = useParameters();
  const read = useRpc(rpc.getTask, { id }, SPENDING);
  const hasDiff = useMayReadFiles(read.data);
  const showsDiff = view === "diff" && hasDiff;
  return (
    <>
      <Drawer
        title={read.data?.title ?? t("Task", "작업")}
        onClose={() => navigate(here({ task: "", view: "", edit: "" }))}
      >
        <Loaded from={read}>
          {(task) => (
            <>
              <Status task={task} />
              {hasDiff && (
                <nav className="tabs board-task-tabs" aria-label={t("Task", "작업")}>
                  <Link href={here({ view: "" })} replace aria-current={!showsDiff && "page"}>
                    {t("Overview", "개요")}
                  </Link>
                  <Link href={here({ view: "diff" })} replace aria-current={showsDiff && "page"}>
                    {t("Diff", "변경 내용")}
                  </Link>
                </nav>
              )}
              {showsDiff ? <Changes task={task} /> : <TaskDetails task={task} />}
            </>
          )}
        </Loaded>
      </Drawer>
      {edit === "task" && read.data && <TaskForm task={read.data} />}
    </>
  );
}

/** The role of a task's own agent can read its repository. For other roles, the service knows. */
function useMayReadFiles(task: Task | undefined): boolean {
  const { repositoryId, roomId, agentRole = "" } = task ?? {};
  const hasRole = useRights().mayActAs(agentRole);
  const enabled = !!repositoryId && !hasRole;
  const workspace = useRpc(rpc.getWorkspace, { repositoryId, roomId }, { enabled }).data;
  return !!repositoryId && (hasRole || !!workspace?.readable);
}

/** Where the task is, and where this person may send it. */
function Status({ task }: { task: Task }) {
  const { id, etag, state } = task;
  const rights = useRights();
  const moving = useAction((wanted: State) =>
    call(rpc.updateTask, {
      // Starting approves what is on screen. Stopping holds however the task has moved on.
      task: { id, state: wanted, etag: wanted === State.TODO ? etag : "" },
      updateMask: updateMask(["state"]),
    }),
  );
  const moveTo = (wanted: State) => ({
    busy: moving.isPending && moving.variables === wanted,
    onClick: () => moving.mutate(wanted),
  });
  const inBacklog = state === State.BACKLOG;
  const mayChange = mayStart(rights, task);
  // A task that needs a person has these two beside its reason.
  const mayEnd = mayStop(rights, task) && !hasEnded(task) && state !== State.NEEDS_PERSON;
  return (
    <div className="stack tight">
      <div className="cluster">
        <span className="cluster strong board-status">
          <StateName state={state} />
          <TaskBadges task={task} />
        </span>
        <div className="cluster">
          {mayEnd && (
            <CancelTask
              task={task}
              act={() => call(rpc.resolveTask, { id, decision: Decision.CANCEL })}
            />
          )}
          {mayEnd && rights.approve && AT_WORK.includes(state) && (
            <AcceptTask
              task={task}
              act={() => call(rpc.resolveTask, { id, etag, decision: Decision.ACCEPT })}
            />
          )}
          {mayChange && !inBacklog && state !== State.DONE && (
            <Button icon={Undo2} {...moveTo(State.BACKLOG)}>
              {t("Move to backlog", "백로그로 이동")}
            </Button>
          )}
          {(inBacklog || (mayChange && !hasEnded(task))) && (
            <LinkButton icon={Pencil} href={here({ edit: "task" })}>
              {t("Edit", "수정")}
            </LinkButton>
          )}
          {mayChange && inBacklog && (
            <Button variant="primary" icon={Play} {...moveTo(State.TODO)}>
              {t("Start", "시작")}
            </Button>
          )}
        </div>
      </div>
      <Failure error={moving.error} />
    </div>
  );
}
