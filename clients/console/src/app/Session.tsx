import type { Caller } from "hivecorp-client/memory";
import { type ReactNode, useLayoutEffect, useMemo } from "react";
import { Rights, RightsContext } from "@/api/caller";
import { rpc } from "@/api/calls";
import { queryClient, refresh, useRpc } from "@/api/queries";
import { connected, token, tokenRefusal } from "@/api/transport";
import { keepDraftsOf } from "@/lib/draft";
import { useStore } from "@/lib/store";
import { Loaded } from "@/ui/states";
import { SignInDialog, SignInPage } from "./SignIn";

// Also when another tab signs in or out. Nothing that one token read is shown to the next.
token.subscribe(() => {
  tokenRefusal.set(undefined);
  void queryClient.resetQueries();
});
connected.subscribe(() => connected.get() && void refresh());

export function signOut(): void {
  keepDraftsOf("");
  token.set("");
}

/** Finds out who is here, and asks for a token if the services want one. */
export function Session({ children }: { children: ReactNode }) {
  const caller = useRpc(rpc.getCaller, {});
  const refusal = useStore(tokenRefusal);
  if (caller.data) {
    return (
      <SignedIn caller={caller.data}>
        {children}
        {refusal && <SignInDialog refusal={refusal} />}
      </SignedIn>
    );
  }
  if (refusal) return <SignInPage refusal={refusal} />;
  return (
    <main className="gate">
      <h1 className="visually-hidden">Hive</h1>
      <Loaded from={caller}>{() => null}</Loaded>
    </main>
  );
}

function SignedIn({ caller, children }: { caller: Caller; children: ReactNode }) {
  const rights = useMemo(() => new Rights(caller), [caller]);
  const person = JSON.stringify([caller.company, caller.user]);
  useLayoutEffect(() => keepDraftsOf(person), [person]);
  return <RightsContext value={rights}>{children}</RightsContext>;
}
