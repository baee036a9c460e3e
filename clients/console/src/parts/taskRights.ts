import type { Task } from "hivecorp-client/work";
import type { Rights } from "@/api/caller";

type Work = Pick<Task, "agentRole" | "reviewerRole" | "repositoryId" | "sprintId">;

export function hasRoles(rights: Rights, roles: string[]): boolean {
  return roles.every((role) => rights.mayActAs(role));
}

export function mayStop(rights: Rights, task: Work): boolean {
  return hasRoles(rights, [task.agentRole, task.reviewerRole]);
}

/** Changing a task that was started needs the same. */
export function mayStart(rights: Rights, task: Work): boolean {
  return mayStop(rights, task) && (rights.approve || !(task.repositoryId || task.sprintId));
}
