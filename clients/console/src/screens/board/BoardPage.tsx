import type { ReactNode } from "react";
import { address, setParameters, useParameters } from "@/lib/address";
import { t } from "@/lib/language";
import { useRoomOptions } from "@/parts/choices";
import { Filter } from "@/ui/fields";
import { Page } from "@/ui/Page";

interface BoardPageProps {
  actions?: ReactNode;
  /** Those beside the choice of a room. */
  filters?: ReactNode;
  layout?: "list" | "fill";
  children: ReactNode;
}

/** What the three tabs share. The chosen room stays from one to the next. */
export function BoardPage({ filters, ...page }: BoardPageProps) {
  const { room = "" } = useParameters();
  const rooms = useRoomOptions();
  return (
    <Page
      {...page}
      title={t("Board", "보드")}
      tabs={[
        [address("/board", { room }), t("Tasks", "작업")],
        [address("/board/sprints", { room }), t("Sprints", "스프린트")],
        [address("/board/schedules", { room }), t("Schedules", "반복 일정")],
      ]}
      toolbar={
        <>
          <Filter
            label={t("Filter by room", "대화방으로 거르기")}
            value={room}
            options={rooms}
            onChange={(chosen) => setParameters({ room: chosen, sprint: "" })}
          />
          {filters}
        </>
      }
    />
  );
}

export function closeForm(): void {
  setParameters({ add: "", edit: "", schedule: "" });
}
