import type { Schedule } from "hivecorp-client/work";
import { CalendarClock, Pause, Pencil, Play, ShieldQuestion, Trash2 } from "lucide-react";
import { useRights } from "@/api/caller";
import { call, rpc } from "@/api/calls";
import { useAction, usePages, useRpc } from "@/api/queries";
import { here, Link, navigate, to, useParameters } from "@/lib/address";
import { updateMask } from "@/lib/form";
import { plural, t } from "@/lib/language";
import { Avatar, Badge } from "@/ui/Badge";
import { IconButton } from "@/ui/Button";
import { ConfirmButton } from "@/ui/Confirm";
import { Dialog, DialogBody } from "@/ui/Dialog";
import { NewButton } from "@/ui/Page";
import { Empty, Failure, Loaded, More } from "@/ui/states";
import { Time } from "@/ui/Time";
import { BoardPage, closeForm } from "./BoardPage";
import { describeCron } from "./cron";
import { formatInZone, ScheduleForm } from "./ScheduleForm";

export function Schedules() {
  const { room = "", schedule, add } = useParameters();
  const schedules = usePages(rpc.listSchedules, { roomId: room }, (page) => page.schedules);
  const none = (
    <Empty icon={CalendarClock} title={t("No schedules yet", "아직 반복 일정이 없습니다")}>
      {t(
        "A schedule sends an agent a message at set times, such as a request for the morning's standup. Add one with “New schedule”.",
        "반복 일정은 정해진 시각마다 에이전트에게 메시지를 보냅니다. 아침 스탠드업 요청 같은 일을 “새 반복 일정”으로 추가해 보세요.",
      )}
    </Empty>
  );
  return (
    <BoardPage
      actions={
        <NewButton onClick={() => navigate(here({ add: "schedule" }))}>
          {t("New schedule", "새 반복 일정")}
        </NewButton>
      }
    >
      <Loaded from={schedules}>
        {(loaded) =>
          loaded.length ? (
            <ul>
              {loaded.map((each) => (
                <Row key={each.id} schedule={each} />
              ))}
            </ul>
          ) : (
            none
          )
        }
      </Loaded>
      <More of={schedules} />
      {add === "schedule" && <ScheduleForm />}
      {schedule && <Edit id={schedule} />}
    </BoardPage>
  );
}

function Edit({ id }: { id: string }) {
  const { data, error } = useRpc(rpc.getSchedule, { id });
  if (data) return <ScheduleForm schedule={data} />;
  if (!error) return null;
  return (
    <Dialog title={t("Edit schedule", "반복 일정 수정")} onClose={closeForm}>
      <DialogBody>
        <Failure error={error} />
      </DialogBody>
    </Dialog>
  );
}

function Row({ schedule }: { schedule: Schedule }) {
  const { id, etag, roomId, agentId, cron, paused, failures, lastTurnId } = schedule;
  const hasRole = useRights().mayActAs(schedule.agentRole);
  const toggling = useAction(() =>
    call(rpc.updateSchedule, {
      schedule: { id, etag, paused: !paused },
      updateMask: updateMask(["paused"]),
    }),
  );
  const lastRun = schedule.lastRunTime && (
    <>
      {t("Last run ", "마지막 실행 ")}
      <Time at={schedule.lastRunTime} />
    </>
  );
  return (
    <li className="row board-schedule" tabIndex={-1} data-item data-paused={paused}>
      <Avatar name={agentId} agent />
      <div className="grow">
        <p className="clamp strong">{schedule.text}</p>
        <p className="muted small text">
          <span title={cron}>{describeCron(cron) ?? <code>{cron}</code>}</span>
          {` · ${agentId} · #${roomId}`}
        </p>
        {schedule.reason && <p className="small text">{schedule.reason}</p>}
        <Failure error={toggling.error} />
      </div>
      <div className="board-runs small">
        <span className="board-badges">
          {schedule.waitingTurnId && (
            <Link href="/">
              <Badge tone="waiting" icon={ShieldQuestion}>
                {t("Needs approval", "승인 대기")}
              </Badge>
            </Link>
          )}
          {failures > 0 && (
            <Badge tone="bad">{t(plural(failures, "failed run"), `${failures}회 연속 실패`)}</Badge>
          )}
          {paused && <Badge>{t("Paused", "일시 중지")}</Badge>}
        </span>
        {!paused && (
          <span>
            {t("Next ", "다음 ")}
            {formatInZone(schedule)}
          </span>
        )}
        <span className="muted">
          {hasRole && lastTurnId ? (
            <Link href={to.turn(roomId, "", lastTurnId)}>{lastRun}</Link>
          ) : (
            (lastRun ?? t("Not run yet", "실행한 적 없음"))
          )}
        </span>
      </div>
      <div className="board-schedule-actions">
        {hasRole && (
          <>
            <IconButton
              icon={paused ? Play : Pause}
              label={paused ? t("Resume", "재개") : t("Pause", "일시 중지")}
              busy={toggling.isPending}
              onClick={() => toggling.mutate()}
            />
            <IconButton
              icon={Pencil}
              label={t("Edit", "수정")}
              onClick={() => navigate(here({ schedule: id }))}
            />
            <ConfirmButton
              icon={Trash2}
              label={t("Delete", "삭제")}
              title={t("Delete this schedule?", "이 반복 일정을 삭제할까요?")}
              verb={t("Delete", "삭제")}
              act={() => call(rpc.deleteSchedule, { id })}
              done={t("Deleted", "삭제했습니다")}
            >
              {t(
                "It won't run again, and a run under way stops. Its past replies stay in the room.",
                "더는 실행되지 않고, 진행 중인 실행도 멈춥니다. 지난 답변은 대화방에 남습니다.",
              )}
            </ConfirmButton>
          </>
        )}
      </div>
    </li>
  );
}
