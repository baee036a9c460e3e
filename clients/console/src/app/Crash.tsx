import { Component, type ReactNode, useEffect } from "react";
import { call, rpc } from "@/api/calls";
import { useAction } from "@/api/queries";
import { connected } from "@/api/transport";
import { t } from "@/lib/language";
import { Page } from "@/ui/Page";
import { Failure } from "@/ui/states";

/** The errors of files that didn't arrive. A browser asks for those again only after a reload. */
const unfetched = new WeakSet<Error>();
window.addEventListener("vite:preloadError", (event) => unfetched.add(event.payload));

interface CrashProps {
  /** At another one, the screen gets another try. */
  address: string;
  children: ReactNode;
}

/** Keeps a fault in one screen from blanking the whole console. */
export class Crash extends Component<CrashProps, { error?: Error }> {
  override state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error) {
    return { error };
  }

  override componentDidUpdate(before: CrashProps) {
    if (this.state.error && before.address !== this.props.address)
      this.setState({ error: undefined });
  }

  override render() {
    return this.state.error ? <Failed error={this.state.error} /> : this.props.children;
  }
}

function Failed({ error }: { error: Error }) {
  const isUnfetched = unfetched.has(error);
  // With Hive away, a reload would leave only the browser's error page.
  const reloading = useAction(() => call(rpc.getCaller, {}).then(() => location.reload()));
  useEffect(() => {
    if (isUnfetched) return connected.subscribe(() => connected.get() && location.reload());
  }, [isUnfetched]);
  const explained = new Error(
    t(
      "Its files didn't arrive, as when the connection is lost or Hive was upgraded. Nothing you typed is lost.",
      "연결이 끊겼거나 Hive가 업그레이드되어 화면 파일을 받지 못했습니다. 입력한 내용은 그대로 있습니다.",
    ),
  );
  return (
    <Page title={t("This screen failed", "화면을 표시하지 못했습니다")} layout="padded">
      <Failure
        error={reloading.error ?? (isUnfetched ? explained : error)}
        retry={reloading.mutate}
      />
    </Page>
  );
}
