import {
  type Embedder,
  Embedder_State,
  type SearchMemoriesResponse_Result as Result,
} from "hivecorp-client/memory";
import { Info, SearchX } from "lucide-react";
import { useState } from "react";
import { rpc } from "@/api/calls";
import { useRpc } from "@/api/queries";
import { formatNumber } from "@/lib/format";
import { plural, t } from "@/lib/language";
import { Button } from "@/ui/Button";
import { Empty, Loaded } from "@/ui/states";
import { ClearFilters, type MemoryFilters } from "./Filters";
import { MemoryRow } from "./Listing";
import { Marked, Reasons } from "./reasons";
import { drawerOf, oneLine } from "./summary";

const FIRST_HITS = 20;
const MOST_HITS = 320;
const CATCHING_UP_MS = 4_000;
const PASSAGE_CHARACTERS = 600;

export function Hits({ filters }: { filters: MemoryFilters }) {
  const { query, types, tags, roomId, role } = filters;
  const [more, setMore] = useState({ query, limit: FIRST_HITS });
  const limit = more.query === query ? more.limit : FIRST_HITS;
  const [isBehind, setBehind] = useState(false);
  const everyMs = isBehind ? CATCHING_UP_MS : undefined;
  const request = { query, types, tags, roomId, role, limit, explain: true };
  const found = useRpc(rpc.searchMemories, request, { keepPrevious: true, everyMs });
  const embedder = useRpc(rpc.getEmbedder, {}, { everyMs }).data;
  const pending = found.data?.pendingEmbeddings ?? 0;
  const behind = pending > 0 || embedder?.state === Embedder_State.LOADING;
  if (behind !== isBehind) setBehind(behind);
  const isFiltered = types.length > 0 || tags.length > 0 || role !== "";

  return (
    <>
      <div className="memory-note muted small" role="status">
        <Info aria-hidden />
        <p>
          {coverage(roomId)} {wordsAlone(embedder, pending)}
        </p>
      </div>
      <Loaded from={found}>
        {({ results }) =>
          results.length ? (
            <>
              <ol aria-label={t("Search results", "검색 결과")}>
                {results.map((result) => (
                  <Hit
                    key={result.memory?.id}
                    result={result}
                    query={query}
                    best={results[0]?.score ?? 0}
                  />
                ))}
              </ol>
              {results.length >= limit && limit < MOST_HITS && (
                <div className="more">
                  <Button
                    small
                    variant="ghost"
                    onClick={() => setMore({ query, limit: limit * 2 })}
                  >
                    {t("Show more", "더 보기")}
                  </Button>
                </div>
              )}
            </>
          ) : (
            <Empty
              icon={SearchX}
              title={t("Nothing found", "찾은 기억이 없습니다")}
              action={isFiltered && <ClearFilters />}
            >
              {roomId
                ? t("Try other words, or another room.", "다른 말이나 다른 대화방으로 찾아보세요.")
                : t(
                    "Try other words, or choose the room in which it was kept.",
                    "다른 말로 찾거나, 기억이 저장된 대화방을 선택해 보세요.",
                  )}
            </Empty>
          )
        }
      </Loaded>
    </>
  );
}

function Hit({ result, query, best }: { result: Result; query: string; best: number }) {
  const { memory } = result;
  if (!memory) return null;
  const matched = result.passages.length ? [...new Set(result.passages)] : [memory.content];
  const passages = matched.map((passage) => oneLine(passage, PASSAGE_CHARACTERS));
  const heading = memory.title.trim() || oneLine(memory.content);
  // A short memory with no title would be said twice.
  const shown = heading.length < 40 ? passages.filter((each) => each !== heading) : passages;
  return (
    <MemoryRow
      memory={memory}
      href={drawerOf(memory.id)}
      heading={<Marked text={heading} query={query} />}
    >
      {shown.map((passage) => (
        <p key={passage} className="memory-passage">
          <Marked text={passage} query={query} />
        </p>
      ))}
      <Reasons signals={result.signals} best={best} />
    </MemoryRow>
  );
}

/** A search reads what an agent would, which is less than the list has. */
function coverage(roomId: string): string {
  if (roomId) {
    return t(
      `Searching the company's memories and those of “${roomId}”, but not archived ones.`,
      `회사 공통 기억과 “${roomId}” 대화방의 기억을 검색합니다. 보관된 기억은 제외됩니다.`,
    );
  }
  return t(
    "Rooms' own memories and archived ones are not searched. Choose a room to include it.",
    "대화방 전용 기억과 보관된 기억은 검색되지 않습니다. 대화방을 선택하면 그 방의 기억도 찾습니다.",
  );
}

function wordsAlone(embedder: Embedder | undefined, pending: number): string {
  switch (embedder?.state) {
    case Embedder_State.OFF:
      return t(
        "Search goes by words alone, as search by meaning is off.",
        "의미 검색이 꺼져 있어 단어로만 찾습니다.",
      );
    case Embedder_State.LOADING:
      return t(
        "Search goes by words alone while its model loads.",
        "검색 모델을 불러오는 동안에는 단어로만 찾습니다.",
      );
    case Embedder_State.FAILED:
      return t(
        "Search goes by words alone, as its model failed. “hive doctor” says why.",
        "검색 모델에 문제가 있어 단어로만 찾습니다. “hive doctor”로 원인을 확인해 주세요.",
      );
    default:
      if (!pending) return "";
      return t(
        `For now, ${plural(pending, "new memory", "new memories")} can be found by words alone.`,
        `새 기억 ${formatNumber(pending)}개는 아직 단어로만 찾을 수 있습니다.`,
      );
  }
}
