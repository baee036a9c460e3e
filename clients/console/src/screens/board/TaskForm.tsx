import { type Sprint, Sprint_State, Task_State as State, type Task } from "hivecorp-client/work";
import { useRights } from "@/api/caller";
import { call, rpc } from "@/api/calls";
import { useRpc } from "@/api/queries";
import { updateMask, useForm } from "@/lib/form";
import { t } from "@/lib/language";
import { BudgetField, parseBudget } from "@/parts/budget";
import { useAgentOptions, useAgents } from "@/parts/choices";
import { hasRoles, mayStart } from "@/parts/taskRights";
import { FormDialog } from "@/ui/FormDialog";
import { CheckField, type Option, SelectField, TextArea, TextField, VERBATIM } from "@/ui/fields";
import { Notice } from "@/ui/states";
import { closeForm } from "./BoardPage";
import { RepositoryField, RoomField, useDefaultRoom, useTypedRoom, usualReviewer } from "./fields";
import { TaskPicker } from "./TaskPicker";
import { AT_WORK } from "./taskStates";

/** Changes to any other field stop the attempt under way. */
const HARMLESS = ["title", "maxTokens", "sprintId"];

/** Edits `task`, or adds one, by default to the `sprint` on screen. */
export function TaskForm({ task, sprint }: { task?: Task; sprint?: Sprint }) {
  const rights = useRights();
  const mayJoin = (each: Sprint) =>
    each.state !== Sprint_State.CLOSED && rights.approve && hasRoles(rights, each.roles);
  const defaultRoom = useDefaultRoom();
  const form = useForm(
    ["task", task?.id ?? ""],
    {
      title: task?.title ?? "",
      description: task?.description ?? "",
      roomId: task?.roomId ?? sprint?.roomId ?? defaultRoom,
      sprintId: task?.sprintId ?? (sprint && mayJoin(sprint) ? sprint.id : ""),
      agentId: task?.agentId ?? "developer",
      reviewerId: task?.reviewerId ?? "cto",
      repositoryId: task?.repositoryId ?? "",
      checkCommand: task?.checkCommand ?? "",
      blockedBy: task?.blockedBy ?? [],
      maxTokens: task?.maxTokens.toLocaleString("en") ?? "",
      start: false as boolean,
    },
    task?.etag,
  );
  const { start, ...values } = form.values;
  const roomId = useTypedRoom(values.roomId);
  const agentOptions = useAgentOptions();
  const agents = useAgents().data;
  const roleOf = (id: string) => agents?.find((agent) => agent.id === id)?.role ?? "";
  const roles = { agentRole: roleOf(values.agentId), reviewerRole: roleOf(values.reviewerId) };
  const canStart = !task && mayStart(rights, { ...values, ...roles });
  const starts = canStart && start;
  const sprints = useRpc(rpc.listSprints, { roomId }, { enabled: !!roomId }).data?.sprints ?? [];
  const sprintOptions = sprints
    .filter((each) => mayJoin(each) || each.id === form.saved.sprintId)
    .map((each): Option => [each.id, each.goal.slice(0, 80)]);
  const stopsAttempt =
    task && AT_WORK.includes(task.state) && form.changed.some((name) => !HARMLESS.includes(name));

  const save = () => {
    const fields = {
      ...values,
      repositoryId: values.repositoryId.trim(),
      maxTokens: form.changed.includes("maxTokens") ? parseBudget(values.maxTokens) : 0n,
    };
    if (task) {
      const edited = { ...fields, id: task.id, etag: form.etag };
      return call(rpc.updateTask, { task: edited, updateMask: updateMask(form.changed) });
    }
    const state = starts ? State.TODO : State.BACKLOG;
    return call(rpc.createTask, { task: { ...fields, roomId: values.roomId.trim(), state } });
  };
  const [addVerb, added] = starts
    ? [t("Start task", "작업 시작"), t("Started", "시작했습니다")]
    : [t("Add to backlog", "백로그에 추가"), t("Added to the backlog", "백로그에 추가했습니다")];

  return (
    <FormDialog
      shape="wide"
      title={task ? t("Edit task", "작업 수정") : t("New task", "새 작업")}
      verb={task ? t("Save", "저장") : addVerb}
      done={task ? t("Saved", "저장했습니다") : added}
      form={form}
      save={save}
      onClose={closeForm}
    >
      <TextField form={form} name="title" label={t("Title", "제목")} required />
      <TextArea
        form={form}
        name="description"
        label={t("Description", "설명")}
        placeholder={t("What is to be done, and how to tell that it is", "할 일과 완료 기준")}
      />
      <div className="board-three">
        <RoomField form={form} disabled={!!task} clears={{ sprintId: "", blockedBy: [] }} />
        <SelectField
          form={form}
          name="agentId"
          label={t("Agent", "에이전트")}
          options={agentOptions}
          onChange={({ target: { value: agentId } }) =>
            form.set({
              agentId,
              reviewerId:
                agentId === values.reviewerId ? usualReviewer(agentId) : values.reviewerId,
            })
          }
        />
        <SelectField
          form={form}
          name="reviewerId"
          label={t("Reviewer", "리뷰어")}
          options={agentOptions.filter(([id]) => id !== values.agentId)}
        />
      </div>
      <div className="board-three">
        <RepositoryField form={form} />
        <SelectField
          form={form}
          name="sprintId"
          label={t("Sprint", "스프린트")}
          options={[["", t("None", "없음")], ...sprintOptions]}
        />
        <BudgetField form={form} />
      </div>
      {(values.repositoryId || values.checkCommand) && (
        <TextArea
          form={form}
          name="checkCommand"
          className="short mono"
          {...VERBATIM}
          label={t("Check", "검사")}
          hint={t(
            "A command that must succeed, as well as the repository's own check.",
            "저장소의 검사와 함께 반드시 성공해야 하는 명령입니다.",
          )}
        />
      )}
      {canStart && <CheckField form={form} name="start" label={t("Start now", "바로 시작")} />}
      <TaskPicker
        label={t("Waits for", "선행 작업")}
        from={{ roomId, openOnly: true }}
        except={task?.id}
        saved={form.saved.blockedBy}
        chosen={values.blockedBy}
        onChange={(blockedBy) => form.set({ blockedBy })}
      />
      {stopsAttempt && (
        <Notice>
          {t(
            "Saving stops the attempt under way. The next goes on from the same files.",
            "저장하면 진행 중인 시도가 멈추고, 다음 시도가 같은 파일에서 이어집니다.",
          )}
        </Notice>
      )}
    </FormDialog>
  );
}
