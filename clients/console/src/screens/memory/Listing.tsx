import type { Memory } from "hivecorp-client/memory";
import { Brain, FileUp, ListFilter, PenLine } from "lucide-react";
import { memo, type ReactNode } from "react";
import { rpc } from "@/api/calls";
import { usePages } from "@/api/queries";
import { Link } from "@/lib/address";
import { t } from "@/lib/language";
import { MemoryTypeBadge } from "@/parts/labels";
import { Button } from "@/ui/Button";
import { Empty, Loaded, More } from "@/ui/states";
import { Time } from "@/ui/Time";
import { ClearFilters, type MemoryFilters } from "./Filters";
import { ArchivedBadge, drawerOf, oneLine, ScopeBadges, tagsOf } from "./summary";

const TAGS_SHOWN = 2;

interface ListingProps {
  filters: MemoryFilters;
  onAdd(dialog: "new" | "files"): void;
}

export function Listing({ filters, onAdd }: ListingProps) {
  const { types, tags, roomId, showArchived } = filters;
  const request = { types, tags, roomId, showArchived, newestFirst: true };
  const memories = usePages(rpc.listMemories, request, (page) => page.memories);
  const isFiltered = types.length > 0 || tags.length > 0 || roomId !== "";
  return (
    <Loaded from={memories}>
      {(all) => (
        <>
          {all.length > 0 && (
            <ul aria-label={t("Memories", "기억 목록")}>
              {all.map((memory) => (
                <ListedMemory key={memory.id} memory={memory} href={drawerOf(memory.id)} />
              ))}
            </ul>
          )}
          <More of={memories} />
          {!all.length && !memories.hasMore && (isFiltered ? <NoneFit /> : <None onAdd={onAdd} />)}
        </>
      )}
    </Loaded>
  );
}

const ListedMemory = memo(function ListedMemory(props: { memory: Memory; href: string }) {
  const { title, content } = props.memory;
  return (
    <MemoryRow {...props} heading={title.trim() || oneLine(content)}>
      {title.trim() && <p className="muted truncate">{oneLine(content)}</p>}
    </MemoryRow>
  );
});

interface MemoryRowProps {
  memory: Memory;
  href: string;
  heading: ReactNode;
  children: ReactNode;
}

export function MemoryRow({ memory, href, heading, children }: MemoryRowProps) {
  const tags = tagsOf(memory);
  return (
    <li>
      <Link href={href} className="row memory-row" data-item data-archived={memory.archived}>
        <span className="memory-row-type">
          <MemoryTypeBadge type={memory.type} />
        </span>
        <span className="memory-row-heading strong truncate">{heading}</span>
        <span className="memory-row-marks">
          {tags.slice(0, TAGS_SHOWN).map((tag) => (
            <span key={tag} className="memory-tag truncate wide-only">
              {tag}
            </span>
          ))}
          {tags.length > TAGS_SHOWN && (
            <span className="memory-tag wide-only">+{tags.length - TAGS_SHOWN}</span>
          )}
          <ScopeBadges scope={memory} />
          <ArchivedBadge memory={memory} />
        </span>
        <span className="memory-row-time muted small">
          <Time at={memory.createTime} />
        </span>
        <div className="memory-row-body">{children}</div>
      </Link>
    </li>
  );
}

function NoneFit() {
  return (
    <Empty
      icon={ListFilter}
      title={t("No memory fits these filters", "조건에 맞는 기억이 없습니다")}
      action={<ClearFilters />}
    />
  );
}

function None({ onAdd }: Pick<ListingProps, "onAdd">) {
  const actions = (
    <>
      <Button icon={PenLine} onClick={() => onAdd("new")}>
        {t("Write the first one", "첫 기억 쓰기")}
      </Button>
      <Button icon={FileUp} onClick={() => onAdd("files")}>
        {t("Start from files", "파일로 시작하기")}
      </Button>
    </>
  );
  return (
    <Empty icon={Brain} title={t("No memories yet", "아직 기억이 없습니다")} action={actions}>
      {t(
        "Agents answer from what is kept here: your rules, decisions, lessons and documents.",
        "에이전트는 여기에 저장된 규칙, 결정, 교훈, 문서를 바탕으로 답합니다.",
      )}
    </Empty>
  );
}
