// What a grant covers, for previews, and how one is changed. The service decides what really runs.
import { HiveError } from "hivecorp-client/browser";
import { type Grant, Grant_Approval, type Tool, Tool_Risk } from "hivecorp-client/tools";
import { matches } from "@/api/caller";
import { call, callAll, rpc } from "@/api/calls";
import { t } from "@/lib/language";

export type Terms = Pick<Grant, "role" | "toolPattern" | "maxRisk" | "approval">;

export function highestRisk(grant: Terms): Tool_Risk {
  return grant.maxRisk || Tool_Risk.DANGEROUS;
}

export function covers(grant: Terms, tool: Tool): boolean {
  return tool.risk <= highestRisk(grant) && matches(grant.toolPattern, tool.name);
}

export function isWaiver(grant: Terms): boolean {
  return grant.approval === Grant_Approval.WAIVE;
}

function asks(grant: Terms, tool: Tool): boolean {
  return grant.approval ? grant.approval === Grant_Approval.ASK : tool.risk !== Tool_Risk.READ;
}

/** Those of one role's grants, given oldest first, that make a call of the tool ask. */
export function askingGrants(grants: Terms[], tool: Tool): Terms[] {
  const covering = grants.filter((grant) => covers(grant, tool));
  const notWaived = covering.slice(covering.findLastIndex(isWaiver) + 1);
  return notWaived.filter((grant) => asks(grant, tool));
}

/** The grants, oldest first, once these terms are saved. An equal grant keeps its place. */
export function afterSaving(grants: Grant[], terms: Terms, old: Grant | undefined): Terms[] {
  const equal = grants.find((grant) => isEqual(grant, terms));
  const kept = grants.filter((grant) => grant === equal || grant.id !== old?.id);
  return equal ? kept.map((grant) => (grant === equal ? terms : grant)) : [...kept, terms];
}

export function appliesTo(grant: Terms, role: string): boolean {
  return grant.role === "*" || grant.role.toLowerCase() === role.toLowerCase();
}

/** Whether the pattern can fit the names of a source's tools. */
export function reaches(grant: Terms, sourceId: string): boolean {
  const prefix = `${sourceId}__`;
  const [head = "", ...rest] = grant.toolPattern.split("*");
  return head.startsWith(prefix) || (rest.length > 0 && prefix.startsWith(head));
}

/**
 * No RPC changes a grant, so the new one is made before the old one is deleted. Where two overlap,
 * asking wins, so meanwhile no tool is freer than one of them makes it. The other order could lose
 * the grant, or lift its asking from under a wider one.
 */
export async function replaceGrant(old: Grant, terms: Terms): Promise<void> {
  const before = new Set((await grantsOf(old.role)).map((grant) => grant.id));
  if (!before.has(old.id)) throw new Error(grantIsGone());
  try {
    const made = await createGrant(terms);
    // The service answers with an equal grant, if it has one.
    if (made.id !== old.id) await call(rpc.deleteGrant, { id: old.id });
  } catch (error) {
    if (error instanceof HiveError && error.code === "INVALID_ARGUMENT") throw error;
    const isReplaced = await settle(old, terms, before).catch(() => {
      throw new Error(
        t(
          "The change was cut off, and the role may have both versions of the grant. Save again to finish it.",
          "변경이 중간에 끊겨 이전 권한과 새 권한이 함께 남아 있을 수 있습니다. 다시 저장해 마무리해 주세요.",
        ),
      );
    });
    if (!isReplaced) throw error;
  }
}

export async function createGrant(grant: Terms): Promise<Grant> {
  try {
    return await call(rpc.createGrant, { grant });
  } catch (error) {
    // It repeated a call whose answer was lost, and whose grant has been taken back since.
    if (!(error instanceof HiveError && error.code === "NOT_FOUND")) throw error;
    return call(rpc.createGrant, { grant });
  }
}

/**
 * After a failure, leaves the role with one version, and says whether that is the new one. A call
 * whose answer was lost may have been carried out, so it goes by what is stored.
 */
async function settle(old: Grant, terms: Terms, before: Set<string>): Promise<boolean> {
  const grants = await grantsOf(old.role);
  const made = grants.find((grant) => isEqual(grant, terms));
  if (!grants.some((grant) => grant.id === old.id)) return made !== undefined;
  if (made && !before.has(made.id)) await call(rpc.deleteGrant, { id: made.id });
  return false;
}

function isEqual(one: Terms, other: Terms): boolean {
  return (
    one.role.toLowerCase() === other.role.toLowerCase() &&
    one.toolPattern === other.toolPattern &&
    one.maxRisk === other.maxRisk &&
    one.approval === other.approval
  );
}

function grantsOf(role: string): Promise<Grant[]> {
  return callAll(rpc.listGrants, { role }, (page) => page.grants);
}

export function grantIsGone(): string {
  return t(
    "This grant was changed or deleted meanwhile. Close this, and look at the role's grants again.",
    "그사이 이 권한이 바뀌었거나 삭제되었습니다. 창을 닫고 역할의 권한을 다시 확인해 주세요.",
  );
}
