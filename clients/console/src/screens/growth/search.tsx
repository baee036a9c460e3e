// A search can take minutes, and goes on while the person is on another screen.
import { LoaderCircle, ScanSearch } from "lucide-react";
import { call } from "@/api/calls";
import { growth } from "@/api/growth";
import { refresh } from "@/api/queries";
import { owner } from "@/lib/draft";
import { plural, t } from "@/lib/language";
import { Store, useStore } from "@/lib/store";
import { Button } from "@/ui/Button";
import { Failure, Notice } from "@/ui/states";

type Search = { isRunning: true } | { found: number } | { error: Error };

const latest = new Store<Search | undefined>(undefined);
const forget = () => latest.set(undefined);
owner.subscribe(forget);

async function search(): Promise<void> {
  const running: Search = { isRunning: true };
  latest.set(running);
  const ended = await call(growth.findProposals, {}).then(
    ({ proposals }) => ({ found: proposals.length }),
    (error: Error) => ({ error }),
  );
  if (latest.get() === running) latest.set(ended);
  await refresh(growth.listProposals, growth.getProposal);
}

export function FindButton({ onFind }: { onFind(): void }) {
  const busy = "isRunning" in (useStore(latest) ?? {});
  const find = () => {
    onFind();
    void search();
  };
  return (
    <Button icon={ScanSearch} busy={busy} onClick={find}>
      {t("Find now", "지금 찾기")}
    </Button>
  );
}

export function SearchOutcome() {
  const shown = useStore(latest);
  return shown && <div className="growth-search">{outcome(shown)}</div>;
}

function outcome(shown: Search) {
  if ("error" in shown) return <Failure error={shown.error} retry={search} />;
  if ("isRunning" in shown) {
    return (
      <div className="notice tone-info" role="status">
        <LoaderCircle aria-hidden className="spin" />
        <p className="grow">
          {t(
            "Looking through recent history, with no model call. A long one takes minutes, and you can go elsewhere meanwhile.",
            "모델을 호출하지 않고 최근 기록을 살펴보는 중입니다. 기록이 많으면 몇 분이 걸리며, 그동안 다른 화면을 써도 됩니다.",
          )}
        </p>
      </div>
    );
  }
  const dismiss = (
    <Button small onClick={forget}>
      {t("Dismiss", "닫기")}
    </Button>
  );
  return (
    <Notice tone={shown.found ? "good" : "neutral"} action={dismiss}>
      {shown.found
        ? t(
            `Found ${plural(shown.found, "new proposal")}.`,
            `새 제안 ${shown.found}개를 찾았습니다.`,
          )
        : t(
            "Found nothing new. Ratings with a comment, and denials with a reason, give Hive more to go on.",
            "새로 찾은 제안이 없습니다. 평가에 의견을, 거부에 사유를 남기면 찾을 근거가 늘어납니다.",
          )}
    </Notice>
  );
}
