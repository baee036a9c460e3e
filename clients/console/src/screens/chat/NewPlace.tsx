// A room or a thread exists from its first message on, so making one only leads there.
import { useRights } from "@/api/caller";
import { navigate, setParameters, to } from "@/lib/address";
import { useForm } from "@/lib/form";
import { t } from "@/lib/language";
import { FormDialog } from "@/ui/FormDialog";
import { TextField, VERBATIM } from "@/ui/fields";

const LONGEST_NAME_BYTES = 512;

export function NewRoom() {
  const rights = useRights();
  const allowed = rights.caller.rooms.join(", ");
  const addressOf = (name: string) => {
    const room = name.replace(/^#(?=\w)/, "");
    if (rights.mayEnter(room)) return to.chat(room);
    throw new Error(
      t(
        `Your token opens only these rooms: ${allowed}`,
        `이 토큰으로 열 수 있는 대화방: ${allowed}`,
      ),
    );
  };
  return (
    <NameDialog
      title={t("New room", "새 대화방")}
      hint={t(
        "A room has its own history, memories and board. It is kept from its first message on.",
        "대화방마다 대화 기록, 기억, 보드가 따로 있습니다. 첫 메시지를 보내면 저장됩니다.",
      )}
      addressOf={addressOf}
    />
  );
}

export function NewThread({ roomId }: { roomId: string }) {
  return (
    <NameDialog
      title={t("New thread", "새 스레드")}
      hint={t(
        "A thread has its own recent history, and runs beside the others. It is kept from its first message on.",
        "스레드는 최근 대화를 따로 관리하고, 다른 스레드와 동시에 진행됩니다. 첫 메시지를 보내면 저장됩니다.",
      )}
      addressOf={(name) => to.chat(roomId, name)}
    />
  );
}

interface NameDialogProps {
  title: string;
  hint: string;
  addressOf(name: string): string;
}

function NameDialog({ title, hint, addressOf }: NameDialogProps) {
  const form = useForm(["chat", title], { name: "" });
  const open = async () => {
    const name = form.values.name.trim();
    if (!name) throw new Error(t("Give it a name.", "이름을 입력해 주세요."));
    if (new Blob([name]).size > LONGEST_NAME_BYTES) {
      throw new Error(t("Choose a shorter name.", "더 짧은 이름을 입력해 주세요."));
    }
    navigate(addressOf(name), { replace: true });
  };
  return (
    <FormDialog
      title={title}
      shape="narrow"
      form={form}
      verb={t("Open", "열기")}
      save={open}
      onClose={() => setParameters({ add: undefined })}
    >
      <TextField
        form={form}
        name="name"
        label={t("Name", "이름")}
        hint={hint}
        required
        {...VERBATIM}
      />
    </FormDialog>
  );
}
