import { timestampMs } from "@bufbuild/protobuf/wkt";
import {
  type Attempt,
  type Check,
  Attempt_Outcome as Outcome,
  type Review,
  type Task,
  Review_Verdict as Verdict,
} from "hivecorp-client/work";
import { ChevronRight } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useRights } from "@/api/caller";
import { Link, to } from "@/lib/address";
import { formatSeconds } from "@/lib/format";
import { t } from "@/lib/language";
import { Badge, type Label } from "@/ui/Badge";
import { Code } from "@/ui/Code";
import { Markdown } from "@/ui/Markdown";
import { Section } from "@/ui/Page";
import { Time } from "@/ui/Time";

function outcomeLabel(outcome: Outcome): Label {
  switch (outcome) {
    case Outcome.OUTCOME_UNSPECIFIED:
      return [t("Under way", "진행 중"), "info"];
    case Outcome.SUCCEEDED:
      return [t("Succeeded", "성공"), "good"];
    case Outcome.ASKED:
      return [t("Asked a question", "질문함"), "neutral"];
    case Outcome.CHECK_FAILED:
      return [t("Check failed", "검사 실패"), "bad"];
    case Outcome.CONFLICT:
      return [t("Conflict", "충돌"), "bad"];
    case Outcome.REJECTED:
      return [t("Sent back", "반려됨"), "bad"];
    case Outcome.UNFINISHED:
      return [t("Reached a limit", "한도 도달"), "bad"];
    case Outcome.OUTAGE:
      return [t("Outage", "장애"), "bad"];
    default:
      return [t("Stopped", "중지됨"), "neutral"];
  }
}

function verdictLabel(verdict: Verdict, attempt: Attempt): Label {
  if (verdict === Verdict.APPROVED) return [t("Approved", "승인함"), "good"];
  if (verdict === Verdict.REJECTED) return [t("Sent back", "반려함"), "bad"];
  return [
    attempt.outcome ? t("No verdict", "판정 없음") : t("No verdict yet", "판정 전"),
    "neutral",
  ];
}

export function Attempts({ task }: { task: Task }) {
  return (
    <Section title={t("Attempts", "시도")} level={3}>
      {[...task.attempts].reverse().map((attempt, index) => (
        <AttemptFold key={attempt.number} task={task} attempt={attempt} isLatest={!index} />
      ))}
    </Section>
  );
}

interface AttemptProps {
  task: Task;
  attempt: Attempt;
}

function AttemptFold({ task, attempt, isLatest }: AttemptProps & { isLatest: boolean }) {
  // One that is being read stays open when the next begins.
  const [open, setOpen] = useState(isLatest);
  const { number, createTime, endTime } = attempt;
  const name = t(`Attempt ${number}`, `시도 ${number}`);
  const [outcome, tone] = outcomeLabel(attempt.outcome);
  const took = createTime && endTime && timestampMs(endTime) - timestampMs(createTime);
  return (
    <details
      className="board-fold"
      aria-label={name}
      open={open}
      onToggle={(event) => setOpen(event.currentTarget.open)}
    >
      <summary>
        <ChevronRight aria-hidden className="chevron" />
        <span className="strong number">{name}</span>
        <Badge tone={tone}>{outcome}</Badge>
        <span className="board-end muted small truncate">
          {!!took && `${formatSeconds(took / 1000)} · `}
          <Time at={createTime} />
        </span>
      </summary>
      {open && <Steps task={task} attempt={attempt} />}
    </details>
  );
}

function Steps({ task, attempt }: AttemptProps) {
  const { report, reason, check, reviews, acceptedBy } = attempt;
  const isSaidBelow = reviews.some((review) => review.verdict === Verdict.REJECTED);
  const nothing = attempt.outcome
    ? t("It wrote no report.", "보고가 없습니다.")
    : t("The report comes when its turn ends.", "턴이 끝나면 보고가 나옵니다.");
  return (
    <>
      {reason && !isSaidBelow && <p className="board-step text">{reason}</p>}
      <Step
        title={t("Report", "보고")}
        end={<Timeline task={task} turnId={attempt.turnId} role={task.agentRole} />}
      >
        {report ? <Markdown>{report}</Markdown> : <p className="muted">{nothing}</p>}
      </Step>
      {check && <CheckStep check={check} commit={attempt.commit} />}
      {reviews.map((review) => (
        <ReviewStep key={review.turnId} task={task} attempt={attempt} review={review} />
      ))}
      {acceptedBy && (
        <p className="board-step text">
          {t(
            `${acceptedBy} accepted it in place of a review.`,
            `${acceptedBy} 님이 리뷰 없이 수락했습니다.`,
          )}
        </p>
      )}
    </>
  );
}

function Step(props: { title: string; label?: Label; end: ReactNode; children: ReactNode }) {
  const { title, label, end, children } = props;
  return (
    <div className="board-step">
      <div className="board-inline">
        <h4>{title}</h4>
        {label && <Badge tone={label[1]}>{label[0]}</Badge>}
        <span className="board-end muted small">{end}</span>
      </div>
      {children}
    </div>
  );
}

function CheckStep({ check, commit }: { check: Check; commit: string }) {
  const { passed, commands, output } = check;
  // With several commands, the output names each before what it printed.
  const printed = commands.length === 1 ? `$ ${commands[0]}\n${output}` : output;
  return (
    <Step
      title={t("Check", "검사")}
      label={passed ? [t("Passed", "통과"), "good"] : [t("Failed", "실패"), "bad"]}
      end={<code title={commit}>{commit.slice(0, 12)}</code>}
    >
      {commands.length ? (
        <Code>{printed.trimEnd()}</Code>
      ) : (
        <p className="muted">
          {t(
            "Its output is for those who have one of the task's roles.",
            "출력은 이 작업의 역할이 있는 사람만 볼 수 있습니다.",
          )}
        </p>
      )}
    </Step>
  );
}

function ReviewStep({ task, attempt, review }: AttemptProps & { review: Review }) {
  return (
    <Step
      title={t("Review", "리뷰")}
      label={verdictLabel(review.verdict, attempt)}
      end={<Timeline task={task} turnId={review.turnId} role={task.reviewerRole} />}
    >
      {review.comment && <Markdown>{review.comment}</Markdown>}
    </Step>
  );
}

function Timeline({ task, turnId, role }: { task: Task; turnId: string; role: string }) {
  if (!(useRights().mayActAs(role) && turnId)) return null;
  return <Link href={to.turn(task.roomId, task.id, turnId)}>{t("Timeline", "타임라인")}</Link>;
}
