import { SquareKanban } from "lucide-react";
import { hasBoard } from "@/api/transport";
import { usePathname } from "@/lib/address";
import { t } from "@/lib/language";
import { useStore } from "@/lib/store";
import { Page } from "@/ui/Page";
import { Empty } from "@/ui/states";
import { Schedules } from "./Schedules";
import { Sprints } from "./Sprints";
import { Tasks } from "./Tasks";
import "./board.css";

export function Board() {
  const path = usePathname();
  if (!useStore(hasBoard)) {
    return (
      <Page title={t("Board", "보드")}>
        <Empty
          icon={SquareKanban}
          title={t("This Hive has no board", "이 Hive에는 보드가 없습니다")}
        >
          {t(
            "Tasks, sprints and schedules need the work service. Run hive-work, and give its address to the other services in HIVE_WORK_ADDRESS.",
            "작업, 스프린트, 반복 일정에는 작업 서비스가 필요합니다. hive-work를 실행하고 그 주소를 다른 서비스의 HIVE_WORK_ADDRESS에 지정해 주세요.",
          )}
        </Empty>
      </Page>
    );
  }
  if (path === "/board/sprints") return <Sprints />;
  return path === "/board/schedules" ? <Schedules /> : <Tasks />;
}
