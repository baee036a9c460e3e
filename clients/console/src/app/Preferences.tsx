import { LogOut } from "lucide-react";
import { useRights } from "@/api/caller";
import { token } from "@/api/transport";
import { chosenLanguage, language, t } from "@/lib/language";
import { remembered, Store, useStore } from "@/lib/store";
import { Button } from "@/ui/Button";
import { Dialog, DialogBody } from "@/ui/Dialog";
import { Filter } from "@/ui/fields";
import { Facts, Section } from "@/ui/Page";

/** "light", "dark", or empty for the system's. */
export const chosenTheme = remembered("theme");
/** Outside React, so that the dialog stays open when the language changes. */
export const preferencesOpen = new Store(false);

export function LanguageChoice() {
  return (
    <Filter
      label={t("Language", "언어")}
      value={language()}
      onChange={chosenLanguage.set}
      options={[
        ["en", "English"],
        ["ko", "한국어"],
      ]}
    />
  );
}

function ThemeChoice() {
  return (
    <Filter
      label={t("Theme", "테마")}
      value={useStore(chosenTheme)}
      onChange={chosenTheme.set}
      options={[
        ["", t("As the system", "시스템 설정")],
        ["light", t("Light", "밝게")],
        ["dark", t("Dark", "어둡게")],
      ]}
    />
  );
}

export function Preferences() {
  const { caller } = useRights();
  const close = () => preferencesOpen.set(false);
  const signOut = caller.authenticated && (
    <Button
      small
      icon={LogOut}
      onClick={() => {
        close();
        token.set("");
      }}
    >
      {t("Sign out", "로그아웃")}
    </Button>
  );
  return (
    <Dialog title={t("Preferences", "설정")} onClose={close}>
      <DialogBody>
        <Facts
          facts={[
            [t("Language", "언어"), <LanguageChoice key="language" />],
            [t("Theme", "테마"), <ThemeChoice key="theme" />],
          ]}
        />
        <Section level={3} title={t("You", "내 정보")} actions={signOut}>
          <Access />
        </Section>
        <Section level={3} title={t("Keys", "단축키")}>
          <Keys />
        </Section>
      </DialogBody>
    </Dialog>
  );
}

function Access() {
  const { caller, admin, approve } = useRights();
  if (!caller.authenticated) {
    return (
      <p className="muted">
        {t(
          "Authentication is off, so whoever can open this page is an admin.",
          "인증이 꺼져 있어, 이 페이지를 열 수 있는 사람은 모두 관리자입니다.",
        )}
      </p>
    );
  }
  const listed = (patterns: string[]) => {
    if (admin || patterns.includes("*")) return t("All", "전체");
    return patterns.join(", ") || t("None", "없음");
  };
  const yesOrNo = (yes: boolean) => (yes ? t("Yes", "예") : t("No", "아니요"));
  return (
    <Facts
      facts={[
        [t("User", "사용자"), caller.user],
        [t("Company", "회사"), caller.company],
        [t("Rooms", "대화방"), listed(caller.rooms)],
        [t("Roles", "역할"), listed(caller.roles)],
        [t("May approve", "승인 권한"), yesOrNo(approve)],
        [t("Admin", "관리자"), yesOrNo(admin)],
      ]}
    />
  );
}

function Keys() {
  const keys: [string, string[]][] = [
    [t("Go anywhere", "어디로든 이동"), ["Ctrl K"]],
    [t("Go to a screen, by its initial", "첫 글자로 화면 이동"), ["g", "i c b m t a g u"]],
    [t("Next and previous item", "다음, 이전 항목"), ["j", "k"]],
    [t("Search", "검색"), ["/"]],
    [t("Add", "추가"), ["c"]],
    [t("Save a form", "양식 저장"), ["Ctrl Enter"]],
    [t("This list", "이 목록"), ["?"]],
  ];
  return (
    <dl className="keys">
      {keys.map(([what, strokes]) => (
        <div key={what}>
          <dt>{what}</dt>
          <dd>
            {strokes.map((stroke) => (
              <kbd key={stroke}>{stroke}</kbd>
            ))}
          </dd>
        </div>
      ))}
    </dl>
  );
}
