import type { Schedule } from "hivecorp-client/work";
import { useRights } from "@/api/caller";
import { call, hasReason, rpc } from "@/api/calls";
import { useRpc } from "@/api/queries";
import { updateMask, useForm } from "@/lib/form";
import { formatTime } from "@/lib/format";
import { t } from "@/lib/language";
import { useSettled } from "@/lib/timing";
import { useAgents } from "@/parts/choices";
import { FormDialog } from "@/ui/FormDialog";
import { Field, type Option, SelectField, TextArea, TextField, VERBATIM } from "@/ui/fields";
import { describeError, Notice } from "@/ui/states";
import { closeForm } from "./BoardPage";
import { describeCron, PRESETS } from "./cron";
import { RoomField, useDefaultRoom, useTypedRoom } from "./fields";

/** Edits `schedule`, or adds one. */
export function ScheduleForm({ schedule }: { schedule?: Schedule }) {
  const rights = useRights();
  const agents = useAgents().data?.filter((agent) => rights.mayActAs(agent.role)) ?? [];
  const usualAgent = agents.find((agent) => agent.id === "cto") ?? agents[0];
  const defaultRoom = useDefaultRoom();
  const form = useForm(
    ["schedule", schedule?.id ?? ""],
    {
      text: schedule?.text ?? "",
      roomId: schedule?.roomId ?? defaultRoom,
      agentId: schedule?.agentId ?? usualAgent?.id ?? "cto",
      cron: schedule?.cron ?? "0 9 * * MON-FRI",
    },
    schedule?.etag,
  );
  const { values } = form;
  const save = () =>
    schedule
      ? call(rpc.updateSchedule, {
          schedule: { ...values, id: schedule.id, etag: form.etag },
          updateMask: updateMask(form.changed),
        })
      : call(rpc.createSchedule, { schedule: { ...values, roomId: values.roomId.trim() } });
  return (
    <FormDialog
      title={schedule ? t("Edit schedule", "반복 일정 수정") : t("New schedule", "새 반복 일정")}
      verb={schedule ? t("Save", "저장") : t("Add schedule", "반복 일정 추가")}
      done={t("Saved", "저장했습니다")}
      form={form}
      save={save}
      onClose={closeForm}
    >
      <TextArea
        form={form}
        name="text"
        label={t("Message", "메시지")}
        placeholder={t("Write the standup from the board", "보드를 보고 스탠드업을 써 주세요")}
        required
      />
      <div className="columns">
        <RoomField form={form} disabled={!!schedule} />
        <SelectField
          form={form}
          name="agentId"
          label={t("Agent", "에이전트")}
          options={agents.map(({ id }): Option => [id, id])}
        />
      </div>
      <div className="columns">
        <Field label={t("Repeat", "주기")}>
          {(control) => (
            <select
              {...control}
              value={PRESETS.includes(values.cron) ? values.cron : ""}
              onChange={(event) => form.set({ cron: event.target.value })}
            >
              {PRESETS.map((cron) => (
                <option key={cron} value={cron}>
                  {describeCron(cron)}
                </option>
              ))}
              <option value="">{t("Custom", "직접 입력")}</option>
            </select>
          )}
        </Field>
        <TextField
          form={form}
          name="cron"
          className="mono"
          {...VERBATIM}
          label={t("Cron line", "Cron 식")}
          hint={t("Minute, hour, day, month, weekday", "분, 시, 일, 월, 요일")}
          required
        />
      </div>
      <NextRun room={values.roomId} cron={values.cron} agentId={values.agentId} />
    </FormDialog>
  );
}

function NextRun({ room, agentId, ...typed }: { room: string; cron: string; agentId: string }) {
  const [roomId, cron] = [useTypedRoom(room), useSettled(typed.cron.trim())];
  const enabled = !!(roomId && cron);
  const { data, error } = useRpc(
    rpc.createSchedule,
    // The message has no bearing on the time, and may not be written yet.
    { schedule: { roomId, cron, agentId, text: "?" }, validateOnly: true },
    { enabled, keepPrevious: true },
  );
  if (hasReason(error, "INVALID_CRON") && error) {
    return <Notice tone="waiting">{describeError(error)}</Notice>;
  }
  if (!(enabled && data?.nextRunTime)) return null;
  const next = formatInZone(data);
  return <Notice>{t(`Next run: ${next}`, `다음 실행: ${next}`)}</Notice>;
}

/** Its next run, in the company's time zone. */
export function formatInZone({ nextRunTime, timeZone }: Schedule): string {
  const zone = timeZone || "UTC";
  return nextRunTime ? `${formatTime(nextRunTime, zone)} (${zone})` : "";
}
