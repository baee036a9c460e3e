import type { Memory } from "hivecorp-client/memory";
import { Archive, ArchiveRestore, ArrowRightLeft, Pencil, Trash2 } from "lucide-react";
import { useRights } from "@/api/caller";
import { call, rpc } from "@/api/calls";
import { useAction, useRpc } from "@/api/queries";
import { here, Link, leave, navigate, useParameters } from "@/lib/address";
import { t } from "@/lib/language";
import { Button } from "@/ui/Button";
import { ConfirmButton } from "@/ui/Confirm";
import { Drawer } from "@/ui/Dialog";
import { Failure, Loaded } from "@/ui/states";
import { toast } from "@/ui/toasts";
import { mayChange } from "./access";
import { Details } from "./Details";
import { History } from "./History";
import { LinkForm } from "./LinkForm";
import { Links } from "./Links";
import { EditMemory, SupersedeMemory } from "./MemoryForm";
import { drawerOf, nameOf } from "./summary";

function close(): void {
  navigate(here({ id: undefined, view: undefined, edit: undefined }));
}

export function MemoryDrawer({ id }: { id: string }) {
  const read = useRpc(rpc.getMemory, { id });
  return (
    // Each memory gets a drawer of its own, which takes the focus from the link that led to it.
    <Drawer key={id} title={read.data ? nameOf(read.data) : t("Memory", "기억")} onClose={close}>
      <Loaded from={read}>{(memory) => <Opened memory={memory} />}</Loaded>
    </Drawer>
  );
}

function Opened({ memory }: { memory: Memory }) {
  const parameters = useParameters();
  const view = (["history", "links"] as const).find((each) => each === parameters.view);
  const changeable = mayChange(useRights(), memory);
  const edit = parameters.edit;
  const archiving = useAction(async () => {
    const changed = { id: memory.id, etag: memory.etag, archived: !memory.archived };
    await call(rpc.updateMemory, { memory: changed, updateMask: { paths: ["archived"] } });
    toast(memory.archived ? t("Restored", "복원했습니다") : t("Archived", "보관했습니다"));
  });
  const tab = (own: typeof view, label: string) => (
    <Link replace href={drawerOf(memory.id, own)} aria-current={view === own && "page"}>
      {label}
    </Link>
  );
  return (
    <>
      <div className="memory-bar">
        <nav className="tabs" aria-label={t("Views of this memory", "이 기억의 보기")}>
          {tab(undefined, t("Content", "내용"))}
          {tab("history", t("History", "이력"))}
          {tab("links", t("Links", "연결"))}
        </nav>
        {changeable && (
          <div className="cluster">
            <Button small icon={Pencil} onClick={() => navigate(here({ edit: "memory" }))}>
              {t("Edit", "수정")}
            </Button>
            {!memory.archived && (
              <Button
                small
                icon={ArrowRightLeft}
                onClick={() => navigate(here({ edit: "supersede" }))}
              >
                {t("Supersede", "대체")}
              </Button>
            )}
            <Button
              small
              icon={memory.archived ? ArchiveRestore : Archive}
              busy={archiving.isPending}
              onClick={() => archiving.mutate()}
            >
              {memory.archived ? t("Restore", "복원") : t("Archive", "보관")}
            </Button>
            <Delete memory={memory} />
          </div>
        )}
      </div>
      <Failure error={archiving.error} />
      {!view && <Details memory={memory} />}
      {view === "history" && <History memory={memory} />}
      {view === "links" && <Links memory={memory} />}
      {changeable && edit === "memory" && <EditMemory memory={memory} />}
      {changeable && edit === "supersede" && <SupersedeMemory memory={memory} />}
      {edit === "link" && <LinkForm memory={memory} />}
    </>
  );
}

function Delete({ memory }: { memory: Memory }) {
  return (
    <ConfirmButton
      small
      icon={Trash2}
      label={t("Delete", "삭제")}
      title={t("Delete this memory?", "이 기억을 삭제할까요?")}
      verb={t("Delete for good", "영구 삭제")}
      done={t("Deleted", "삭제했습니다")}
      act={() => call(rpc.deleteMemory, { id: memory.id }).then(() => leave(memory.id))}
    >
      {t(
        "Its text and its links are erased, and can't be brought back. Archiving keeps it from agents, and can be undone.",
        "내용과 연결이 지워지며 되돌릴 수 없습니다. 에이전트가 쓰지 않게만 하려면 보관해 주세요. 보관은 되돌릴 수 있습니다.",
      )}
    </ConfirmButton>
  );
}
