// What goes on without a person, beside what waits for one.

import { Sprint_State, type WorkEvent, WorkEvent_Kind } from "hivecorp-client/work";
import { rpc } from "@/api/calls";
import { useRpc } from "@/api/queries";
import { Link, to } from "@/lib/address";
import { formatUsage } from "@/lib/format";
import { t } from "@/lib/language";
import { doneOf, SprintBadge } from "@/parts/labels";
import { Meter } from "@/ui/Badge";
import { Section } from "@/ui/Page";
import { Loaded } from "@/ui/states";
import { Time } from "@/ui/Time";

export function OpenSprints() {
  const active = useRpc(
    rpc.listSprints,
    { state: Sprint_State.ACTIVE, pageSize: 8 },
    { everyMs: 10_000 },
  );
  const paused = useRpc(rpc.listSprints, { state: Sprint_State.PAUSED, pageSize: 8 });
  const sprints = [...(active.data?.sprints ?? []), ...(paused.data?.sprints ?? [])];
  if (!sprints.length) return null;
  return (
    <Section title={t("Sprints", "스프린트")}>
      {sprints.map((sprint) => (
        <Link
          key={sprint.id}
          className="card stack tight inbox-sprint"
          href={to.sprint(sprint.roomId, sprint.id)}
        >
          <span className="clamp strong">{sprint.goal}</span>
          <Meter share={sprint.doneCount / sprint.taskCount} tone="good" />
          <span className="cluster muted small">
            <span className="grow">{doneOf(sprint)}</span>
            {sprint.state === Sprint_State.PAUSED && <SprintBadge state={sprint.state} />}
            {formatUsage(sprint.usage)}
          </span>
        </Link>
      ))}
    </Section>
  );
}

export function News() {
  const news = useRpc(rpc.listWorkEvents, { newsOnly: true, pageSize: 10 });
  const nothing = t(
    "Once agents work on tasks, their progress is listed here.",
    "에이전트가 작업을 시작하면 진행 소식이 여기에 나옵니다.",
  );
  return (
    <Section title={t("Latest on the boards", "보드의 최근 소식")}>
      <Loaded from={news}>
        {({ events }) =>
          events.length ? (
            <ol className="inbox-news">
              {events.map((event) => (
                <li key={event.sequence}>
                  <Link href={subjectOf(event)}>
                    <span className="clamp">{withoutIds(event.text)}</span>
                    <span className="truncate muted small">
                      <Time at={event.createTime} /> · #{event.roomId}
                    </span>
                  </Link>
                </li>
              ))}
            </ol>
          ) : (
            <p className="muted">{nothing}</p>
          )
        }
      </Loaded>
    </Section>
  );
}

function subjectOf({ kind, roomId, taskId, sprintId }: WorkEvent): string {
  if (taskId) return to.task(roomId, taskId);
  if (sprintId) return to.sprint(roomId, sprintId);
  return kind === WorkEvent_Kind.REPLY ? to.chat(roomId) : to.schedules(roomId);
}

/** The text names ids for those who answer by command. Here the link does that. */
function withoutIds(text: string): string {
  return text
    .replace(/ \((task|sprint|schedule)_[0-9a-f]+\)/, "")
    .replace(/sprint sprint_[0-9a-f]+/, "a sprint");
}
