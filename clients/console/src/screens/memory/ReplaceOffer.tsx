import type { Memory } from "hivecorp-client/memory";
import { ArrowRightLeft } from "lucide-react";
import { useRef } from "react";
import { useRights } from "@/api/caller";
import { call, rpc } from "@/api/calls";
import { type Action, useAction, useRpc } from "@/api/queries";
import { navigate, setParameters } from "@/lib/address";
import { t } from "@/lib/language";
import { MemoryTypeBadge } from "@/parts/labels";
import { Button } from "@/ui/Button";
import { Dialog, DialogBody } from "@/ui/Dialog";
import { Failure, Loaded } from "@/ui/states";
import { Time } from "@/ui/Time";
import { toast } from "@/ui/toasts";
import { haveSameReaders, mayChange } from "./access";
import { ArchivedBadge, drawerOf, nameOf, oneLine, ScopeBadges } from "./summary";

/** After a memory was added: the older ones on its subject. `older` has their ids, URL-encoded. */
export function ReplaceOffer({ id, older }: { id: string; older: string }) {
  const added = useRpc(rpc.getMemory, { id });
  const close = () => setParameters({ added: undefined, older: undefined });
  const stored = useRef<Memory>(undefined);
  // Only a new memory can supersede, so the added one is stored again. A retry goes on from there.
  const replacing = useAction(async (supersedes: string) => {
    const { type, title, content, tags, source, roles, roomId } = await call(rpc.getMemory, { id });
    const memory = { type, title, content, tags, source, roles, roomId, supersedes };
    stored.current ??= await call(rpc.createMemory, { memory });
    await call(rpc.deleteMemory, { id });
    navigate(drawerOf(stored.current.id, "history"), { replace: true });
    toast(t("Superseded", "대체했습니다"));
  });
  const olderIds = older.split(" ").map((each) => new URLSearchParams(`id=${each}`).get("id"));

  return (
    <Dialog
      title={t("Does it replace an older memory?", "예전 기억을 대체하나요?")}
      onClose={close}
    >
      <DialogBody>
        <Loaded from={added}>
          {(memory) => (
            <>
              <p className="muted">
                {t(
                  `“${nameOf(memory)}” was added. These seem to be on the same subject. If one is out of date, replace it, and agents will stop using it.`,
                  `“${nameOf(memory)}” 기억을 추가했습니다. 아래 기억이 같은 주제로 보입니다. 더는 맞지 않는 것을 대체하면 에이전트가 쓰지 않게 됩니다.`,
                )}
              </p>
              <ul className="stack tight">
                {olderIds.map(
                  (each) =>
                    each && <Older key={each} id={each} added={memory} replacing={replacing} />,
                )}
              </ul>
            </>
          )}
        </Loaded>
      </DialogBody>
      <div className="dialog-footer">
        <Failure error={replacing.error} />
        <div className="cluster end">
          <Button data-autofocus onClick={close}>
            {t("Keep them all", "모두 유지")}
          </Button>
        </div>
      </div>
    </Dialog>
  );
}

function Older({ id, added, replacing }: { id: string; added: Memory; replacing: Action<string> }) {
  const rights = useRights();
  const read = useRpc(rpc.getMemory, { id });
  const choice = (older: Memory) => {
    if (!mayChange(rights, older)) {
      return t("Your token can't replace this one.", "이 토큰으로는 대체할 수 없습니다.");
    }
    if (!haveSameReaders(older, added)) {
      return t(
        "It has another room or other roles, so the new one can't replace it.",
        "대화방이나 역할이 달라 새 기억으로 대체할 수 없습니다.",
      );
    }
    const isMine = replacing.variables === id;
    return (
      <Button
        small
        icon={ArrowRightLeft}
        busy={replacing.isPending && isMine}
        disabled={replacing.isPending && !isMine}
        onClick={() => replacing.mutate(id)}
      >
        {t("Replace this one", "이 기억 대체")}
      </Button>
    );
  };
  return (
    <li className="card stack tight">
      <Loaded from={read}>
        {(older) => (
          <>
            <div className="cluster">
              <MemoryTypeBadge type={older.type} />
              <span className="grow strong truncate">{older.title}</span>
              <ScopeBadges scope={older} />
              <ArchivedBadge memory={older} />
              <span className="muted small">
                <Time at={older.createTime} />
              </span>
            </div>
            <p className="text">{oneLine(older.content)}</p>
            <div className="muted small">{choice(older)}</div>
          </>
        )}
      </Loaded>
    </li>
  );
}
