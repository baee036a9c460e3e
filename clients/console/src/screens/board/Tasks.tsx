import { type Sprint, Sprint_State } from "hivecorp-client/work";
import { MessageSquare, Plus, SquareKanban } from "lucide-react";
import { rpc } from "@/api/calls";
import { useRpc } from "@/api/queries";
import { here, Link, navigate, setParameters, to, useParameters } from "@/lib/address";
import { t } from "@/lib/language";
import { Meter } from "@/ui/Badge";
import { LinkButton } from "@/ui/Button";
import { Filter, type Option } from "@/ui/fields";
import { NewButton } from "@/ui/Page";
import { Empty, Loaded } from "@/ui/states";
import { BoardPage } from "./BoardPage";
import { Columns } from "./Columns";
import { type Lanes, SPENDING, useLanes } from "./lanes";
import { EditSprint, NewSprint } from "./SprintForms";
import { SprintHeader } from "./SprintHeader";
import { TaskDrawer } from "./TaskDrawer";
import { TaskForm } from "./TaskForm";

const SPRINTS_OFFERED = 30;
const SPRINTS_SHOWN = 3;

export function Tasks() {
  const { room = "", sprint: sprintId = "", task, add, edit } = useParameters();
  const lanes = useLanes(room, sprintId);
  const sprint = useRpc(rpc.getSprint, { id: sprintId }, { enabled: !!sprintId, ...SPENDING });
  const latest = useRpc(rpc.listSprints, { roomId: room, pageSize: SPRINTS_OFFERED });
  const chosen = sprint.data ? [sprint.data] : [];
  const sprints = new Map([...(latest.data?.sprints ?? []), ...chosen].map((s) => [s.id, s]));
  const open = [...sprints.values()].filter((each) => each.state !== Sprint_State.CLOSED);
  const adding = add ?? (edit === "task" && !task ? "task" : "");

  const columns = (
    <Loaded from={lanes}>
      {(loaded) =>
        loaded.tasks.size ? (
          <Columns lanes={loaded} showsRoom={!room && spansRooms(loaded)} ofSprint={!!sprintId} />
        ) : (
          <NoTasks room={room} />
        )
      }
    </Loaded>
  );
  return (
    <BoardPage
      layout="fill"
      actions={
        <NewButton onClick={() => navigate(here({ add: "task" }))}>
          {t("New task", "새 작업")}
        </NewButton>
      }
      filters={
        <>
          <Filter
            label={t("Filter by sprint", "스프린트로 거르기")}
            value={sprintId}
            options={[
              ["", t("All tasks", "모든 작업")],
              ...[...sprints.values()].map((each): Option => [each.id, each.goal.slice(0, 80)]),
            ]}
            onChange={(id) => setParameters({ sprint: id })}
          />
          {!sprintId && <OpenSprints sprints={open.slice(0, SPRINTS_SHOWN)} />}
        </>
      }
    >
      <div className="board">
        {sprintId ? (
          <Loaded from={sprint}>
            {(loaded) => (
              <>
                <SprintHeader sprint={loaded} lanes={lanes.data} />
                {columns}
              </>
            )}
          </Loaded>
        ) : (
          columns
        )}
      </div>
      {task && <TaskDrawer key={task} id={task} />}
      {adding === "task" && (!sprintId || sprint.data) && <TaskForm sprint={sprint.data} />}
      {adding === "sprint" && <NewSprint />}
      {edit === "sprint" && sprint.data && <EditSprint sprint={sprint.data} />}
    </BoardPage>
  );
}

function spansRooms({ tasks }: Lanes): boolean {
  return new Set([...tasks.values()].map((task) => task.roomId)).size > 1;
}

function OpenSprints({ sprints }: { sprints: Sprint[] }) {
  return (
    <div className="board-open-sprints">
      {sprints.map(({ id, roomId, goal, doneCount, taskCount }) => (
        <Link key={id} href={to.sprint(roomId, id)}>
          <span className="truncate">{goal}</span>
          <Meter share={doneCount / taskCount} tone="good" />
          <span className="number muted">{`${doneCount}/${taskCount}`}</span>
        </Link>
      ))}
    </div>
  );
}

function NoTasks({ room }: { room: string }) {
  const ways = (
    <>
      <LinkButton href={here({ add: "task" })} icon={Plus}>
        {t("Add a task", "작업 추가")}
      </LinkButton>
      <LinkButton href={to.chat(room)} icon={MessageSquare}>
        {t("Ask for a plan", "계획 요청하기")}
      </LinkButton>
    </>
  );
  return (
    <Empty icon={SquareKanban} title={t("No tasks yet", "아직 작업이 없습니다")} action={ways}>
      {t(
        "Agents work on tasks while you are away. Add one, or tell the CTO your goal and approve its plan.",
        "자리를 비운 동안에도 에이전트가 작업을 진행합니다. 직접 추가하거나, CTO에게 목표를 말하고 계획을 승인해 주세요.",
      )}
    </Empty>
  );
}
