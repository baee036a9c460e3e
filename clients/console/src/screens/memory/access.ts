// Who reads a memory, and who may write it.
import { type Memory, Memory_Type } from "hivecorp-client/memory";
import type { Rights } from "@/api/caller";
import { t } from "@/lib/language";
import { memoryTypeLabel } from "@/parts/labels";
import type { Option } from "@/ui/fields";

export type Scope = Pick<Memory, "roomId" | "roles">;

const STANDING = [Memory_Type.RULE, Memory_Type.CULTURE, Memory_Type.PREFERENCE];
export const TYPES = [Memory_Type.KNOWLEDGE, Memory_Type.DECISION, Memory_Type.LESSON, ...STANDING];

export function isStanding(type: Memory_Type): boolean {
  return STANDING.includes(type);
}

/** A type's name in an address or a form. */
export function typeName(type: Memory_Type): string {
  return Memory_Type[type].toLowerCase();
}

export function typeNamed(name: string | undefined): Memory_Type | undefined {
  return TYPES.find((type) => typeName(type) === name);
}

/** Every type or, given rights, those that they may write. */
export function typeOptions(rights?: Rights): Option[] {
  const offered = TYPES.filter((type) => !rights || rights.admin || !isStanding(type));
  return offered.map((type) => [typeName(type), memoryTypeLabel(type)[0]]);
}

/** The roles that may read it; none if all may. */
export function limitedTo({ roles }: Scope): string[] {
  return roles.includes("*") ? [] : roles;
}

export function haveSameReaders(one: Scope, other: Scope): boolean {
  const readers = (scope: Scope) => {
    const roles = new Set(limitedTo(scope).map((role) => role.toLowerCase()));
    return JSON.stringify([scope.roomId, ...[...roles].sort()]);
  };
  return readers(one) === readers(other);
}

/** Why the token may not store such a memory. Empty if it may. */
export function refusal(rights: Rights, memory: Scope & Pick<Memory, "type">): string {
  const role = limitedTo(memory).find((each) => !rights.mayActAs(each));
  if (isStanding(memory.type) && !rights.admin) {
    return t(
      "Only an admin may write rules, culture and preferences.",
      "규칙, 문화, 선호는 관리자만 쓸 수 있습니다.",
    );
  }
  if (memory.roomId && !rights.mayEnter(memory.roomId)) {
    return t(
      `Your token can't enter the room “${memory.roomId}”.`,
      `이 토큰으로는 “${memory.roomId}” 대화방에 들어갈 수 없습니다.`,
    );
  }
  if (!role) return "";
  return t(`Your token lacks the role “${role}”.`, `이 토큰에는 “${role}” 역할이 없습니다.`);
}

/** Whether the token may edit, supersede, archive and delete it. */
export function mayChange(rights: Rights, memory: Memory): boolean {
  return (rights.admin || memory.principal === rights.caller.user) && !refusal(rights, memory);
}
