// A memory in few words.
import type { Memory } from "hivecorp-client/memory";
import { Archive, Hash, Lock } from "lucide-react";
import { here } from "@/lib/address";
import { t } from "@/lib/language";
import { Badge } from "@/ui/Badge";
import { limitedTo, type Scope } from "./access";

/** The address of a memory's drawer, above the present list. */
export function drawerOf(id: string, view?: "history" | "links"): string {
  return here({ id, view, edit: undefined, added: undefined, older: undefined });
}

/** The start of a text on one line, without the commonest marks of Markdown. */
export function oneLine(text: string, characters = 300): string {
  const line = text
    .slice(0, characters * 4)
    .replace(/^ *(#{1,6}|[>*-]) |\*\*|`/gm, "")
    .replace(/\s+/g, " ")
    .trim();
  const letters = [...line];
  return letters.length > characters ? `${letters.slice(0, characters).join("")}…` : line;
}

export function nameOf(memory: Pick<Memory, "title" | "content">): string {
  return memory.title.trim() || oneLine(memory.content, 80) || t("Untitled", "제목 없음");
}

/** The tags by which `hive import` ties a memory to its file. They are not for people. */
export function isImportMark(tag: string): boolean {
  return tag.startsWith("hive:");
}

export function tagsOf(memory: Memory): string[] {
  return [...new Set(memory.tags)].filter((tag) => !isImportMark(tag));
}

/** Nothing for a memory that the whole company reads. */
export function ScopeBadges({ scope }: { scope: Scope }) {
  const roles = limitedTo(scope).join(", ");
  return (
    <>
      {scope.roomId && (
        <Badge icon={Hash} title={t("Known in this room only", "이 대화방에서만 쓰입니다")}>
          {scope.roomId}
        </Badge>
      )}
      {roles && (
        <Badge icon={Lock} title={t("Only these roles read it", "이 역할만 읽을 수 있습니다")}>
          {roles}
        </Badge>
      )}
    </>
  );
}

export function ArchivedBadge({ memory }: { memory: Memory }) {
  return memory.archived && <Badge icon={Archive}>{t("Archived", "보관됨")}</Badge>;
}
