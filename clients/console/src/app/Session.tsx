import type { Caller } from "hivecorp-client/memory";
import { type ReactNode, useLayoutEffect, useMemo } from "react";
import { Rights, RightsContext } from "@/api/caller";
import { rpc } from "@/api/calls";
import { queryClient, refresh, useRpc } from "@/api/queries";
import { connected, token, tokenRefusal } from "@/api/transport";
import { owner } from "@/lib/draft";
import { useStore } from "@/lib/store";
import { Loaded } from "@/ui/states";
import { SignInDialog, SignInPage } from "./SignIn";

// Also when another tab signs in or out. Nothing that one token read is shown to the next.
token.subscribe(() => {
  tokenRefusal.set(undefined);
  if (!token.get()) owner.set("");
  void queryClient.resetQueries();
});

// Behind a proxy that fails only some calls, each refresh would lose the connection and regain it.
const CATCH_UP_MS = 3_000;
let caughtUp = Number.NEGATIVE_INFINITY;
connected.subscribe(() => {
  if (!connected.get() || performance.now() < caughtUp + CATCH_UP_MS) return;
  caughtUp = performance.now();
  void refresh();
});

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
  useLayoutEffect(() => owner.set(person), [person]);
  // A screen that saw the last person's drafts even once would send their unsent message.
  if (useStore(owner) !== person) return null;
  return <RightsContext value={rights}>{children}</RightsContext>;
}
