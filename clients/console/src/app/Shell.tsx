import { Compass, Search, WifiOff } from "lucide-react";
import { Suspense, useState } from "react";
import { useRights } from "@/api/caller";
import { useLiveWork } from "@/api/live";
import { useOutage } from "@/api/queries";
import { connected } from "@/api/transport";
import { useWaiting } from "@/api/waiting";
import { address, Link, useParameters, usePathname } from "@/lib/address";
import { t } from "@/lib/language";
import { useStore } from "@/lib/store";
import { Avatar } from "@/ui/Badge";
import { LinkButton } from "@/ui/Button";
import { Page } from "@/ui/Page";
import { Empty, Loading } from "@/ui/states";
import { CommandMenu } from "./CommandMenu";
import { Crash } from "./Crash";
import { useKeptFocus } from "./focus";
import { Preferences, preferencesOpen } from "./Preferences";

import { type Screen, screenAt, screens } from "./screens";
import { useGlobalKeys } from "./shortcuts";

/** What is around every screen. */
export function Shell() {
  const path = usePathname();
  const parameters = useParameters();

  const screen = screenAt(path);
  const View = screen?.View ?? NotFound;
  const [menuOpen, setMenuOpen] = useState(false);
  const showsPreferences = useStore(preferencesOpen);
  useLiveWork();
  useKeptFocus();
  useGlobalKeys(() => setMenuOpen(true));
  return (
    <div className="shell">
      <a className="button skip" href="#screen">
        {t("Skip to the content", "본문으로 건너뛰기")}
      </a>
      <Sidebar current={screen} openMenu={() => setMenuOpen(true)} />
      <main id="screen" className="screen" tabIndex={-1}>
        <ConnectionBanner />
        <Crash key={screen?.path} address={address(path, parameters)}>
          <Suspense fallback={<Loading />}>
            <View />
          </Suspense>
        </Crash>
      </main>
      {menuOpen && <CommandMenu onClose={() => setMenuOpen(false)} />}
      {showsPreferences && <Preferences />}
    </div>
  );
}

function Sidebar({ current, openMenu }: { current?: Screen; openMenu(): void }) {
  const { caller, admin } = useRights();
  const waiting = useWaiting();
  const count = waiting.count ? `${waiting.count}${waiting.hasMore ? "+" : ""}` : "";
  return (
    <header className="sidebar">
      <title>{`${count && `(${count}) `}${current ? `${current.name} · ` : ""}Hive`}</title>
      <div className="brand">
        <img src="/icon.svg" alt="" width={22} height={22} />
        <span className="truncate">{caller.authenticated ? caller.company : "Hive"}</span>
      </div>
      <button type="button" className="go-to" onClick={openMenu} aria-keyshortcuts="Control+K">
        <Search aria-hidden />
        <span className="grow">{t("Go to…", "이동…")}</span>
        <kbd aria-hidden>{navigator.platform.startsWith("Mac") ? "⌘ K" : "Ctrl K"}</kbd>
      </button>
      <nav aria-label={t("Screens", "화면")}>
        {screens().map(({ path, name, icon: Icon }) => (
          <Link key={path} href={path} aria-current={path === current?.path && "page"}>
            <Icon aria-hidden />
            <span className="grow">{name}</span>
            {path === "/" && count && <span className="count">{count}</span>}
          </Link>
        ))}
      </nav>
      <button type="button" className="account" onClick={() => preferencesOpen.set(true)}>
        <Avatar name={caller.user} />
        <span className="grow">
          <span className="truncate strong">{caller.user}</span>
          <span className="truncate muted small">
            {admin ? t("Admin · Preferences", "관리자 · 설정") : t("Preferences", "설정")}
          </span>
        </span>
      </button>
    </header>
  );
}

function ConnectionBanner() {
  const isConnected = useStore(connected);
  const hasOutage = useOutage();
  return (
    <div role="status">
      {(!isConnected || hasOutage) && (
        <p className="banner tone-waiting">
          <WifiOff aria-hidden />
          {isConnected
            ? t(
                "Part of Hive isn't answering, so what you see may be out of date. Trying again…",
                "Hive의 일부가 응답하지 않아 화면이 최신이 아닐 수 있습니다. 다시 시도하는 중…",
              )
            : t(
                "The connection to Hive is lost. Reconnecting…",
                "Hive와 연결이 끊겼습니다. 다시 연결하는 중…",
              )}
        </p>
      )}
    </div>
  );
}

function NotFound() {
  return (
    <Page title={t("Not found", "찾을 수 없음")}>
      <Empty
        icon={Compass}
        title={t("No screen has this address", "이 주소에는 화면이 없습니다")}
        action={<LinkButton href="/">{t("Go to the inbox", "받은 요청으로 가기")}</LinkButton>}
      />
    </Page>
  );
}
