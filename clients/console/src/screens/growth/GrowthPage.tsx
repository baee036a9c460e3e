import type { ComponentProps } from "react";
import { address, useParameters } from "@/lib/address";
import { t } from "@/lib/language";
import { Page } from "@/ui/Page";

/** What the two tabs share. The chosen room stays from one to the other. */
export function GrowthPage(props: Omit<ComponentProps<typeof Page>, "title" | "tabs">) {
  const { room } = useParameters();
  return (
    <Page
      {...props}
      title={t("Growth", "성장")}
      tabs={[
        [address("/growth", { room }), t("Proposals", "제안")],
        [address("/growth/figures", { room }), t("Figures", "지표")],
      ]}
    />
  );
}
