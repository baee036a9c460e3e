import type { Memory_Type } from "hivecorp-client/memory";
import { X } from "lucide-react";
import { useRights } from "@/api/caller";
import { rpc } from "@/api/calls";
import { usePages } from "@/api/queries";
import { setParameters, useParameters } from "@/lib/address";
import { language, t } from "@/lib/language";
import { useRoles, useRoomIds } from "@/parts/choices";
import { Button } from "@/ui/Button";
import { Filter, type Option, SearchBox } from "@/ui/fields";
import { typeNamed, typeOptions } from "./access";
import { tagsOf } from "./summary";

export interface MemoryFilters {
  query: string;
  types: Memory_Type[];
  tags: string[];
  roomId: string;
  /** For the list only. */
  showArchived: boolean;
  /** For a search only. */
  role: string;
}

export function useFilters(): MemoryFilters {
  const { q = "", type, tag, room = "", archived, role = "" } = useParameters();
  const named = typeNamed(type);
  return {
    query: q.trim(),
    types: named ? [named] : [],
    tags: tag ? [tag] : [],
    roomId: room,
    showArchived: !!archived,
    role,
  };
}

export function Filters({ filters }: { filters: MemoryFilters }) {
  const { q = "", type = "", tag = "" } = useParameters();
  // No call lists the tags, or the rooms that have no message yet. The unfiltered list has some.
  const seen = usePages(rpc.listMemories, { newestFirst: true }, (page) => page.memories).data;
  const rooms = [...useRoomIds(), ...(seen ?? []).map((memory) => memory.roomId)];
  const anyRoom = filters.query
    ? t("Company-wide only", "회사 공통만")
    : t("All rooms", "모든 대화방");
  return (
    <>
      <SearchBox
        label={t("Search memory", "기억 검색")}
        value={q}
        onChange={(text) => setParameters({ q: text })}
      />
      <Filter
        label={t("Type", "유형")}
        value={typeNamed(type) ? type : ""}
        options={[["", t("All types", "모든 유형")], ...typeOptions()]}
        onChange={(value) => setParameters({ type: value })}
      />
      <Filter
        label={t("Tag", "태그")}
        value={tag}
        options={choices(t("All tags", "모든 태그"), seen?.flatMap(tagsOf) ?? [])}
        onChange={(value) => setParameters({ tag: value })}
      />
      <Filter
        label={t("Room", "대화방")}
        value={filters.roomId}
        options={choices(anyRoom, rooms).map(([id, label]) => [id, id ? `#${id}` : label])}
        onChange={(room) => setParameters({ room })}
      />
      {filters.query ? (
        <RoleFilter role={filters.role} />
      ) : (
        <Filter
          label={t("Archived memories", "보관된 기억")}
          value={filters.showArchived ? "1" : ""}
          options={[
            ["", t("In use", "사용 중")],
            ["1", t("With archived", "보관 포함")],
          ]}
          onChange={(archived) => setParameters({ archived })}
        />
      )}
    </>
  );
}

function RoleFilter({ role }: { role: string }) {
  const rights = useRights();
  const ofAgents = useRoles().filter((each) => rights.mayActAs(each));
  const known = ["*", ...ofAgents.map((each) => each.toLowerCase())];
  const roles = [...ofAgents, ...rights.caller.roles.filter((each) => !known.includes(each))];
  return (
    <Filter
      label={t("Search as a role", "검색할 역할")}
      value={role}
      options={[
        ["", t("As me", "내 권한으로")],
        ...roles.map((each): Option => [each, t(`As ${each}`, `${each} 역할로`)]),
      ]}
      onChange={(value) => setParameters({ role: value })}
    />
  );
}

function choices(any: string, values: string[]): Option[] {
  const sorted = [...new Set(values)].filter(Boolean).sort(new Intl.Collator(language()).compare);
  return [["", any], ...sorted.map((value): Option => [value, value])];
}

export function ClearFilters() {
  return (
    <Button icon={X} onClick={() => setParameters({ type: "", tag: "", room: "", role: "" })}>
      {t("Clear the filters", "필터 지우기")}
    </Button>
  );
}
