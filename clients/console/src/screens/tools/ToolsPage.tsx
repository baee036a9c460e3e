import { Lock } from "lucide-react";
import type { ComponentProps } from "react";
import { useRights } from "@/api/caller";
import { here, navigate } from "@/lib/address";
import { t } from "@/lib/language";
import { LinkButton } from "@/ui/Button";
import { Page } from "@/ui/Page";
import { Empty } from "@/ui/states";

type Tab = [href: string, label: string];

export function ToolsPage(props: Omit<ComponentProps<typeof Page>, "title" | "tabs">) {
  const forAdmins: Tab[] = [
    ["/tools/sources", t("Sources", "소스")],
    ["/tools/repositories", t("Repositories", "저장소")],
  ];
  const tabs: Tab[] = [
    ["/tools", t("Access", "역할별 도구")],
    ["/tools/grants", t("Grants", "권한")],
    ...(useRights().admin ? forAdmins : []),
    ["/tools/try", t("Try a task", "찾아보기")],
    ["/tools/audit", t("Audit log", "감사 로그")],
  ];
  return <Page title={t("Tools", "도구")} tabs={tabs} {...props} />;
}

/** For a member who follows an admin's link. */
export function AdminsOnly() {
  const tools = <LinkButton href="/tools">{t("See your tools", "내 도구 보기")}</LinkButton>;
  return (
    <ToolsPage>
      <Empty icon={Lock} title={t("This is for admins", "관리자 전용입니다")} action={tools}>
        {t(
          "Ask an admin to add or change a source or a repository.",
          "소스나 저장소를 추가하거나 바꾸려면 관리자에게 요청해 주세요.",
        )}
      </Empty>
    </ToolsPage>
  );
}

/** A handler that goes to the present address with these changes, as a step for the Back button. */
export function go(changes: Parameters<typeof here>[0]): () => void {
  return () => navigate(here(changes));
}
