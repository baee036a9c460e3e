import type { HiveError } from "hivecorp-client/browser";
import { useState } from "react";
import { refresh } from "@/api/queries";
import { token, tokenRefusal } from "@/api/transport";
import { t } from "@/lib/language";
import { Button } from "@/ui/Button";
import { Code } from "@/ui/Code";
import { Dialog } from "@/ui/Dialog";
import { Field } from "@/ui/fields";
import { describeError, Notice } from "@/ui/states";
import { LanguageChoice } from "./Preferences";

interface SignInProps {
  refusal: HiveError;
}

export function SignInPage({ refusal }: SignInProps) {
  return (
    <main className="gate">
      <title>{t("Sign in · Hive", "로그인 · Hive")}</title>
      <img src="/icon.svg" alt="" width={40} height={40} />
      <h1>{t("Sign in to Hive", "Hive에 로그인")}</h1>
      <div className="card">
        <SignInForm refusal={refusal} />
      </div>
      <LanguageChoice />
    </main>
  );
}

/** For a token that stops working while the console is open. */
export function SignInDialog({ refusal }: SignInProps) {
  return (
    <Dialog title={t("Sign in again", "다시 로그인")} shape="narrow">
      <div className="dialog-body">
        <SignInForm refusal={refusal} />
      </div>
    </Dialog>
  );
}

function SignInForm({ refusal }: SignInProps) {
  const [typed, setTyped] = useState("");
  // As it is copied from a terminal, which may have wrapped it, or from a header.
  const bearer = typed.replace(/^\s*Bearer\s/i, "").replace(/[\s"']/g, "");
  const malformed = /[^!-~]/.test(bearer);
  const signIn = () => {
    if (bearer !== token.get()) return token.set(bearer);
    tokenRefusal.set(undefined);
    void refresh();
  };
  return (
    <form
      className="stack"
      onSubmit={(event) => {
        event.preventDefault();
        if (!malformed) signIn();
      }}
    >
      <Refusal refusal={refusal} />
      <Field
        label={t("Token", "토큰")}
        hint={
          malformed &&
          t(
            "This has a letter that no token has. Copy it again.",
            "토큰에 쓰이지 않는 글자가 있습니다. 다시 복사해 주세요.",
          )
        }
      >
        {(control) => (
          <input
            {...control}
            type="password"
            required
            autoComplete="off"
            aria-invalid={malformed}
            value={typed}
            onChange={(event) => setTyped(event.target.value)}
          />
        )}
      </Field>
      <Button type="submit" variant="primary">
        {t("Sign in", "로그인")}
      </Button>
      <div className="stack tight">
        <p className="muted small">
          {t(
            "Get one from your identity provider, or from whoever runs Hive:",
            "인증 공급자나 Hive 운영자에게서 토큰을 받아 주세요:",
          )}
        </p>
        <Code>hive token create NAME --admin</Code>
      </div>
    </form>
  );
}

function Refusal({ refusal }: SignInProps) {
  if (refusal.reason === "TOKEN_MISSING") return null;
  if (refusal.reason === "TOKEN_EXPIRED") {
    return (
      <Notice tone="waiting" title={t("Your token has expired", "토큰이 만료되었습니다")}>
        {t(
          "Enter a new one to go on. What you typed is kept.",
          "새 토큰을 입력하면 이어서 할 수 있습니다. 입력하던 내용은 그대로 있습니다.",
        )}
      </Notice>
    );
  }
  return (
    <Notice tone="bad" title={t("Hive didn't accept this token", "사용할 수 없는 토큰입니다")}>
      <p className="text">{describeError(refusal)}</p>
    </Notice>
  );
}
