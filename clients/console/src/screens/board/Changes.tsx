import { Task_State as State, type Task } from "hivecorp-client/work";
import { FileDiff as FileDiffIcon, RotateCw } from "lucide-react";
import { type ReactNode, useEffect, useEffectEvent } from "react";
import { rpc } from "@/api/calls";
import { useRpc } from "@/api/queries";
import { t } from "@/lib/language";
import { IconButton } from "@/ui/Button";
import { Empty, Loaded, Notice } from "@/ui/states";
import { Diff } from "./Diff";
import { unquote } from "./parseDiff";
import { hasEnded } from "./taskStates";

/** What a task's merge changed or, until then, what merging its files would. */
export function Changes({ task }: { task: Task }) {
  const { repositoryId, roomId, state } = task;
  const merged = state === State.DONE && !!task.mergedCommit;
  const read = useRpc(rpc.getWorkspaceDiff, { repositoryId, roomId, threadId: task.id, merged });
  // A diff takes git a while, so it is read when this task moves, and not at every event.
  const readAgain = useEffectEvent((_: State) => read.isFetching || read.refetch());
  useEffect(() => void readAgain(state), [state]);

  const commit = task.mergedCommit.slice(0, 12);
  const about = merged
    ? t(`Merged as ${commit}`, `${commit} 커밋으로 병합됨`)
    : t("Not merged", "병합 전");
  const again = !merged && (
    <IconButton
      small
      icon={RotateCw}
      label={t("Read the files again", "파일 다시 읽기")}
      busy={read.isFetching}
      onClick={() => read.refetch()}
    />
  );
  return (
    <Loaded from={read}>
      {({ diff, truncated, conflicts }) => (
        <>
          {conflicts.length > 0 && (
            <Notice
              tone="waiting"
              title={t("It conflicts with newer work", "새 코드와 충돌합니다")}
            >
              <p className="text mono">{conflicts.slice(0, 10).map(unquote).join("\n")}</p>
              {t(
                "The diff is against the code that the work began from. Its agent must merge the newer code.",
                "작업을 시작한 시점의 코드와 비교한 내용입니다. 에이전트가 새 코드를 병합해야 합니다.",
              )}
            </Notice>
          )}
          {truncated && (
            <Notice title={t("This is only the first 2 MB", "처음 2MB만 표시합니다")}>
              {t(
                "The last file is cut short, and later ones are missing.",
                "마지막 파일은 중간에 끊겼고, 그 뒤의 파일은 빠져 있습니다.",
              )}
            </Notice>
          )}
          {diff ? (
            <Diff diff={diff} conflicts={conflicts.map(unquote)} about={about} action={again} />
          ) : (
            <NoChanges task={task} action={again} />
          )}
        </>
      )}
    </Loaded>
  );
}

function NoChanges({ task, action }: { task: Task; action: ReactNode }) {
  const command = `git log -p ${task.mergedCommit.slice(0, 12)}`;
  const why = () => {
    if (task.mergedCommit) {
      return t(
        `Its work was merged. To see it, run “${command}” in a clone.`,
        `작업은 병합되었습니다. 클론에서 “${command}” 명령으로 확인해 주세요.`,
      );
    }
    return hasEnded(task)
      ? t("It ended without changing a file.", "파일을 바꾸지 않고 끝났습니다.")
      : t(
          "Files appear here once its agent has changed them.",
          "에이전트가 파일을 바꾸면 여기에 나옵니다.",
        );
  };
  return (
    <Empty
      icon={FileDiffIcon}
      title={t("No changes to show", "변경 내용이 없습니다")}
      action={action}
    >
      {why()}
    </Empty>
  );
}
