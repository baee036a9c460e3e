import { Link_Kind, type Memory } from "hivecorp-client/memory";
import { ArrowLeft, ArrowLeftRight, ArrowRight, Link2, Unlink, Waypoints } from "lucide-react";
import { useState } from "react";
import { useRights } from "@/api/caller";
import { call, rpc } from "@/api/calls";
import { type Pages, usePages, useRpc } from "@/api/queries";
import { here, Link, navigate } from "@/lib/address";
import { formatNumber } from "@/lib/format";
import { language, plural, t } from "@/lib/language";
import { Badge } from "@/ui/Badge";
import { Button } from "@/ui/Button";
import { ConfirmButton } from "@/ui/Confirm";
import { Section } from "@/ui/Page";
import { Empty, Loaded } from "@/ui/states";
import { mayChange } from "./access";
import { Graph } from "./Graph";
import { type Relation, relationLabel, relationsOf } from "./relations";
import { ArchivedBadge, drawerOf, nameOf } from "./summary";

/** A link has only the other memory's id, so each one that is shown takes a call. */
const SHOWN_AT_ONCE = 12;
const ARROWS = { out: ArrowRight, in: ArrowLeft, both: ArrowLeftRight };

export function Links({ memory }: { memory: Memory }) {
  const request = { memoryId: memory.id, pageSize: 1000 };
  const links = usePages(rpc.listLinks, request, (page) => page.links);
  return (
    <Loaded from={links}>
      {(all) =>
        all.length ? (
          <Linked memory={memory} relations={relationsOf(memory.id, all)} pages={links} />
        ) : (
          <Empty
            icon={Waypoints}
            title={t("No links yet", "아직 연결이 없습니다")}
            action={<AddLink />}
          >
            {t(
              "A search that finds one memory also brings up those linked to it. Memories in a well-rated answer get linked by themselves.",
              "검색은 찾은 기억에 연결된 기억도 함께 가져옵니다. 좋은 평가를 받은 답변에 쓰인 기억들은 저절로 연결됩니다.",
            )}
          </Empty>
        )
      }
    </Loaded>
  );
}

function AddLink({ small }: { small?: boolean }) {
  return (
    <Button small={small} icon={Link2} onClick={() => navigate(here({ edit: "link" }))}>
      {t("Link a memory", "기억 연결")}
    </Button>
  );
}

function Linked(props: { memory: Memory; relations: Relation[]; pages: Pages<unknown> }) {
  const { memory, relations, pages } = props;
  const [shown, setShown] = useState(SHOWN_AT_ONCE);
  const showMore = () => {
    if (shown + SHOWN_AT_ONCE > relations.length && pages.hasMore) pages.loadMore();
    setShown(shown + SHOWN_AT_ONCE);
  };
  const count = formatNumber(relations.length);
  const title = pages.hasMore
    ? t(`Over ${count} links`, `연결 ${count}개 이상`)
    : t(plural(relations.length, "link"), `연결 ${count}개`);
  return (
    <>
      <Graph relations={relations} />
      <Section level={3} title={title} actions={<AddLink small />}>
        <ul className="memory-links" aria-label={t("Links", "연결")}>
          {relations.slice(0, shown).map((relation) => (
            <LinkRow
              key={JSON.stringify([relation.link.sourceId, relation.otherId, relation.link.kind])}
              memory={memory}
              relation={relation}
            />
          ))}
        </ul>
        {(shown < relations.length || pages.hasMore) && (
          <Button small variant="ghost" onClick={showMore}>
            {t("Show more", "더 보기")}
          </Button>
        )}
      </Section>
    </>
  );
}

function LinkRow({ memory, relation }: { memory: Memory; relation: Relation }) {
  const { link, otherId, direction } = relation;
  const rights = useRights();
  const other = useRpc(rpc.getMemory, { id: otherId }).data;
  const name = other ? nameOf(other) : "…";
  const target = direction === "in" ? memory : other;
  const removable = link.kind !== Link_Kind.SUPERSEDES || (target && mayChange(rights, target));
  const weight = (link.weight ?? 1).toLocaleString(language(), { maximumFractionDigits: 1 });
  const Arrow = ARROWS[direction];
  const { sourceId, targetId, kind } = link;
  return (
    <li>
      <span className="memory-link-kind muted">
        <Arrow aria-hidden />
        {relationLabel(relation)}
      </span>
      <span className="memory-link-name">
        <Link href={drawerOf(otherId)} className="truncate">
          {name}
        </Link>
        {other && <ArchivedBadge memory={other} />}
        {link.learned && <Badge>{t("From ratings", "평가로 연결")}</Badge>}
      </span>
      <span className="muted small number wide-only">
        {t(`Strength ${weight}`, `강도 ${weight}`)}
      </span>
      {removable && (
        <ConfirmButton
          small
          icon={Unlink}
          label={t(`Unlink ${name}`, `${name} 연결 해제`)}
          title={t("Remove this link?", "이 연결을 해제할까요?")}
          verb={t("Unlink", "연결 해제")}
          done={t("Unlinked", "연결을 해제했습니다")}
          act={() => call(rpc.unlinkMemories, { sourceId, targetId, kind })}
        >
          {t(
            `The link with “${name}” is removed. Both memories stay.`,
            `“${name}” 기억과의 연결만 해제되고, 두 기억은 그대로 남습니다.`,
          )}
        </ConfirmButton>
      )}
    </li>
  );
}
