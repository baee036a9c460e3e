import { type Timestamp, timestampDate, timestampFromDate } from "@bufbuild/protobuf/wkt";
import { type Sprint, Task_State } from "hivecorp-client/work";
import { useRef } from "react";
import { call, rpc } from "@/api/calls";
import { useRpc } from "@/api/queries";
import { navigate, to } from "@/lib/address";
import { type Form, updateMask, useForm } from "@/lib/form";
import { formatCompact, formatTime, parseCount } from "@/lib/format";
import { plural, t } from "@/lib/language";
import { useSettled } from "@/lib/timing";
import { BudgetField, parseBudget } from "@/parts/budget";
import { FormDialog } from "@/ui/FormDialog";
import { CheckField, TextArea, TextField } from "@/ui/fields";
import { describeError, Notice } from "@/ui/states";
import { closeForm } from "./BoardPage";
import { RepositoryField, RoomField, useDefaultRoom, useTypedRoom } from "./fields";
import { firstPlan, Plan, plannedTasks } from "./Plan";
import { TaskPicker } from "./TaskPicker";

const MOST_PARALLEL = 32;

type Settings = {
  goal: string;
  endTime: string;
  maxTokens: string;
  maxParallel: string;
  skipRetrospective: boolean;
};
type NewValues = Settings & {
  roomId: string;
  repositoryId: string;
  plan: string;
  taskIds: string[];
};

function settingsOf(values: Settings) {
  return {
    goal: values.goal,
    endTime: values.endTime ? timestampFromDate(new Date(values.endTime)) : undefined,
    maxTokens: parseBudget(values.maxTokens),
    maxParallel: parseCount(values.maxParallel, t("Tasks at once", "동시 작업 수"), MOST_PARALLEL),
    skipRetrospective: values.skipRetrospective,
  };
}

function requestOf(values: NewValues) {
  const repositoryId = values.repositoryId.trim();
  return {
    sprint: { ...settingsOf(values), roomId: values.roomId.trim() },
    tasks: plannedTasks(values.plan, !!repositoryId),
    repositoryId,
    taskIds: values.taskIds,
  };
}

export function NewSprint() {
  const form = useForm<NewValues>(["sprint", ""], {
    goal: "",
    roomId: useDefaultRoom(),
    repositoryId: "",
    plan: firstPlan(),
    taskIds: [],
    endTime: "",
    maxTokens: "",
    maxParallel: "",
    skipRetrospective: false,
  });
  const { values } = form;
  const roomId = useTypedRoom(values.roomId);
  const started = useRef<Sprint>(undefined);
  const start = async () => {
    started.current = await call(rpc.startSprint, requestOf(values));
  };
  const leave = () => {
    const sprint = started.current;
    if (sprint) navigate(to.sprint(sprint.roomId, sprint.id), { replace: true });
    else closeForm();
  };
  return (
    <FormDialog
      shape="wide"
      title={t("New sprint", "새 스프린트")}
      verb={t("Start sprint", "스프린트 시작")}
      done={t("Started", "시작했습니다")}
      form={form}
      save={start}
      onClose={leave}
    >
      <TextArea form={form} name="goal" className="short" label={t("Goal", "목표")} required />
      <div className="columns">
        <RoomField form={form} clears={{ taskIds: [] }} />
        <RepositoryField form={form} />
      </div>
      <Plan
        plan={values.plan}
        inRepository={!!values.repositoryId.trim()}
        onChange={(plan) => form.set({ plan })}
      />
      <TaskPicker
        label={t("Tasks from the backlog", "백로그에서 가져올 작업")}
        from={{ roomId, state: Task_State.BACKLOG }}
        chosen={values.taskIds}
        onChange={(taskIds) => form.set({ taskIds })}
      />
      <Limits form={form} />
      <Preview typed={values} />
    </FormDialog>
  );
}

/** Nothing while the form has gaps or a bad number, which starting it points out. */
function finishedRequest(values: NewValues) {
  try {
    const request = requestOf(values);
    const { sprint, tasks, taskIds } = request;
    const texts = [sprint.goal, sprint.roomId, ...tasks.map((task) => task.title)];
    if (texts.every((text) => text.trim()) && tasks.length + taskIds.length) return request;
  } catch {}
  return undefined;
}

/** The plan as the service would take it, with its defaults, or why it wouldn't. */
function Preview({ typed }: { typed: NewValues }) {
  const request = finishedRequest(useSettled(typed));
  const enabled = !!request;
  const { data, error } = useRpc(
    rpc.startSprint,
    { ...request, validateOnly: true },
    { enabled, keepPrevious: true },
  );
  if (enabled && error) return <Notice tone="waiting">{describeError(error)}</Notice>;
  if (!(enabled && data?.endTime)) return null;
  const { taskCount, maxParallel, plannedTasks: planned } = data;
  const [end, budget] = [formatTime(data.endTime), formatCompact(data.maxTokens)];
  const unchecked = planned.flatMap((task, index) => (task.noRepository ? [index + 1] : []));
  return (
    <Notice>
      {t(
        `${plural(taskCount, "task")}, ${maxParallel} at once, until ${end}, for at most ${budget} tokens.`,
        `작업 ${taskCount}개를 동시에 ${maxParallel}개씩, ${end}까지 최대 ${budget} 토큰으로 진행합니다.`,
      )}
      {unchecked.length > 0 &&
        t(
          ` In no repository, and so unchecked: task ${unchecked.join(", ")}.`,
          ` 저장소가 없어 검사하지 않는 작업: ${unchecked.join(", ")}번.`,
        )}
    </Notice>
  );
}

export function EditSprint({ sprint }: { sprint: Sprint }) {
  const saved = {
    goal: sprint.goal,
    endTime: localTime(sprint.endTime),
    maxTokens: sprint.maxTokens.toLocaleString("en"),
    maxParallel: String(sprint.maxParallel),
    skipRetrospective: sprint.skipRetrospective,
  };
  const form = useForm(["sprint", sprint.id], saved, sprint.etag);
  const save = () =>
    call(rpc.updateSprint, {
      sprint: { ...settingsOf(form.values), id: sprint.id, etag: form.etag },
      updateMask: updateMask(form.changed),
    });
  return (
    <FormDialog
      title={t("Edit sprint", "스프린트 수정")}
      verb={t("Save", "저장")}
      done={t("Saved", "저장했습니다")}
      form={form}
      save={save}
      onClose={closeForm}
    >
      <TextArea form={form} name="goal" className="short" label={t("Goal", "목표")} required />
      <Limits form={form} />
    </FormDialog>
  );
}

function Limits<Values extends Settings>({ form }: { form: Form<Values> }) {
  return (
    <>
      <div className="board-three">
        <TextField
          form={form}
          name="endTime"
          type="datetime-local"
          max="9999-12-31T23:59"
          label={t("End, in your time", "마감 (내 시간대)")}
        />
        <BudgetField form={form} />
        <TextField
          form={form}
          name="maxParallel"
          label={t("Tasks at once", "동시 작업 수")}
          inputMode="numeric"
          placeholder={t("Default", "기본값")}
        />
      </div>
      <CheckField
        form={form}
        name="skipRetrospective"
        label={t("Skip the retrospective", "회고 건너뛰기")}
        hint={t(
          "Otherwise, after rework or a stuck task, one turn looks back and may propose changes. It counts against the budget.",
          "건너뛰지 않으면 재작업이나 멈춘 작업이 있었을 때 턴 하나가 돌아보고 변경을 제안합니다. 비용은 예산에 포함됩니다.",
        )}
      />
    </>
  );
}

/** As a datetime-local field has it. */
function localTime(time: Timestamp | undefined): string {
  if (!time) return "";
  const date = timestampDate(time);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}
