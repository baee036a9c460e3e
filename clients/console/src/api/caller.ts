import type { Caller } from "hivecorp-client/memory";
import { createContext, use } from "react";

/** What the token allows. It decides only what is offered; the services decide what is done. */
export class Rights {
  constructor(readonly caller: Caller) {}

  get admin(): boolean {
    return this.caller.admin;
  }

  get approve(): boolean {
    return this.admin || this.caller.approve;
  }

  mayActAs(role: string): boolean {
    const { roles } = this.caller;
    return this.admin || roles.includes("*") || roles.includes(role.toLowerCase());
  }

  mayEnter(room: string): boolean {
    return this.admin || this.caller.rooms.some((pattern) => matches(pattern, room));
  }
}

export const RightsContext = createContext<Rights | undefined>(undefined);

export function useRights(): Rights {
  const rights = use(RightsContext);
  if (!rights) throw new Error("useRights is for screens inside the Session");
  return rights;
}

/** Whether the text fits the pattern, in which `*` is any text and nothing else is special. */
export function matches(pattern: string, text: string): boolean {
  const [first = "", ...middle] = pattern.split("*");
  const last = middle.pop();
  if (last === undefined) return text === first;
  let at = first.length;
  for (const part of middle) {
    const found = text.indexOf(part, at);
    if (found < 0) return false;
    at = found + part.length;
  }
  return text.startsWith(first) && text.slice(at).endsWith(last);
}
