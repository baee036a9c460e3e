import { type Evidence, Evidence_Kind as Kind } from "hivecorp-client/growth";
import { ChevronRight } from "lucide-react";
import { Link, to } from "@/lib/address";
import { t } from "@/lib/language";
import { visible } from "@/parts/Arguments";
import { Badge, type Label } from "@/ui/Badge";
import { Section } from "@/ui/Page";
import { Time } from "@/ui/Time";

/** How many items a proposal keeps. */
const KEPT = 20;

function describe({ kind, id, roomId, roles, subject }: Evidence): [...Label, href?: string] {
  const turn = to.turn(roomId, "", id);
  switch (kind) {
    case Kind.RATING:
      return [t("Rated bad", "나쁜 평가"), "bad", turn];
    case Kind.DENIAL:
      return [t("Denied", "거부"), "bad", to.execution(id)];
    case Kind.REVIEW:
      return [t("Sent back", "반려"), "violet", to.task(roomId, id)];
    case Kind.MEMORY:
      return [t("Memory", "기억"), "neutral", to.memory(id)];
    case Kind.QUESTION:
      return [t("Asked", "질문"), "info", turn];
    case Kind.APPROVAL:
      return [t("Approved", "승인"), "good", to.execution(id)];
    case Kind.GRANT:
      return [t("Grant", "권한"), "neutral", to.grants(roles[0] ?? "", subject)];
    case Kind.LIMIT:
      return [t("Hit a limit", "한도 도달"), "neutral", turn];
    case Kind.TASK:
      return [t("Task", "작업"), "neutral", to.task(roomId, id)];
    default:
      return [t("Evidence", "근거"), "neutral"];
  }
}

export function EvidenceList({ evidence }: { evidence: Evidence[] }) {
  const count =
    evidence.length < KEPT ? evidence.length : t(`The latest ${KEPT}`, `최근 ${KEPT}개`);
  return (
    <Section
      level={3}
      title={t("Evidence", "근거")}
      actions={<span className="muted small">{count}</span>}
    >
      <ol className="growth-box">
        {evidence.toReversed().map((each, place) => (
          // biome-ignore lint/suspicious/noArrayIndexKey: a task may be there twice, and none moves
          <Entry key={place} evidence={each} />
        ))}
      </ol>
    </Section>
  );
}

function Entry({ evidence }: { evidence: Evidence }) {
  const { id, subject, text, author, roomId, createTime } = evidence;
  const [name, tone, href] = describe(evidence);
  const about = visible(subject || text || id);
  return (
    <li className="growth-entry">
      <p className="growth-heading">
        <Badge tone={tone}>{name}</Badge>
        {href ? (
          <Link className="row-link truncate strong" href={href}>
            {about}
          </Link>
        ) : (
          <span className="truncate strong">{about}</span>
        )}
        {href && <ChevronRight aria-hidden />}
      </p>
      {subject && text && text !== subject && <p className="text">{visible(text)}</p>}
      <p className="muted small text">
        {[author, roomId && `#${roomId}`].filter(Boolean).map((each) => `${each} · `)}
        <Time at={createTime} />
      </p>
    </li>
  );
}
