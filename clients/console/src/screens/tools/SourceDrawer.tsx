import { Pencil, RefreshCw, Trash2 } from "lucide-react";
import { call, rpc } from "@/api/calls";
import { useAction, useRpc } from "@/api/queries";
import { here, leave, navigate, useParameters } from "@/lib/address";
import { formatNumber } from "@/lib/format";
import { plural, t } from "@/lib/language";
import { Button } from "@/ui/Button";
import { ConfirmButton } from "@/ui/Confirm";
import { Drawer } from "@/ui/Dialog";
import { Loaded } from "@/ui/states";
import { toast } from "@/ui/toasts";
import { BUILTIN } from "./labels";
import { SourceDetails } from "./SourceDetails";
import { SourceDialog } from "./SourceDialog";
import { forgetFailures, Jobs, slowly } from "./slow";
import { isCalled } from "./sourceForm";
import { go } from "./ToolsPage";

export function SourceDrawer({ id }: { id: string }) {
  const { edit } = useParameters();
  const read = useRpc(rpc.getSource, { id });
  const syncing = useAction(async () => {
    await slowly("source", id, call(rpc.syncSource, { id }));
    toast(t(`Synced ${id}`, `${id} 소스를 동기화했습니다`));
  });
  const close = () => {
    forgetFailures();
    navigate(here({ id: undefined, edit: undefined }));
  };
  const source = read.error ? undefined : read.data;
  const actions = source && id !== BUILTIN && (
    <>
      <Button small icon={RefreshCw} busy={syncing.isPending} onClick={() => syncing.mutate()}>
        {t("Sync", "동기화")}
      </Button>
      {isCalled(source) && (
        <Button small icon={Pencil} onClick={go({ edit: "source" })}>
          {t("Edit", "수정")}
        </Button>
      )}
      <ConfirmButton
        small
        icon={Trash2}
        label={t("Delete source", "소스 삭제")}
        title={t(`Delete ${id}?`, `${id} 소스를 삭제할까요?`)}
        verb={t("Delete", "삭제")}
        act={() => call(rpc.deleteSource, { id }).then(() => leave(id))}
        done={t("Deleted", "삭제했습니다")}
      >
        {t(
          `This removes its ${plural(source.toolCount, "tool")} and your edits of them. Past calls stay in the audit log. Grants stay too, and would cover a new source of the same name.`,
          `도구 ${formatNumber(source.toolCount)}개와 도구에 수정한 내용이 삭제됩니다. 지난 호출은 감사 로그에 남습니다. 권한도 남아서, 같은 이름의 소스를 다시 추가하면 그대로 적용됩니다.`,
        )}
      </ConfirmButton>
    </>
  );
  return (
    <Drawer title={id} onClose={close} actions={actions}>
      {!edit && <Jobs kind="source" id={id} />}
      <Loaded from={read}>
        {(source) => (
          <>
            <SourceDetails source={source} />
            {edit === "source" && isCalled(source) && <SourceDialog source={source} />}
          </>
        )}
      </Loaded>
    </Drawer>
  );
}
