import { Component, type ReactNode } from "react";
import { t } from "@/lib/language";
import { Page } from "@/ui/Page";
import { Failure } from "@/ui/states";

/** Keeps a fault in one screen from blanking the whole console. */
export class Crash extends Component<{ children: ReactNode }, { error?: Error }> {
  override state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error) {
    return { error };
  }

  override render() {
    if (!this.state.error) return this.props.children;
    return (
      <Page title={t("This screen failed", "화면을 표시하지 못했습니다")} layout="padded">
        <Failure error={this.state.error} retry={() => location.reload()} />
      </Page>
    );
  }
}
