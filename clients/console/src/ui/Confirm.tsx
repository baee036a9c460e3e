import type { LucideIcon } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useAction } from "@/api/queries";
import { t } from "@/lib/language";
import { useWhileMounted } from "@/lib/mounted";
import { Button, IconButton } from "./Button";
import { Dialog } from "./Dialog";
import { Failure } from "./states";
import { toast } from "./toasts";

interface Question {
  /** Such as "Delete this memory?" */
  title: string;
  /** What will be lost. */
  children: ReactNode;
  /** The label of the button that does it. */
  verb: string;
  act: () => Promise<unknown>;
  /** What to say afterwards. */
  done?: string;
}

/** Asks before something that can't be undone. */
export function Confirm({
  title,
  children,
  verb,
  act,
  done,
  onClose,
}: Question & { onClose(): void }) {
  const close = useWhileMounted(onClose);
  const acting = useAction(async () => {
    await act();
    close();
    if (done) toast(done);
  });
  return (
    <Dialog title={title} shape="narrow" onClose={onClose}>
      <div className="dialog-body">
        <div className="text">{children}</div>
      </div>
      <div className="dialog-footer">
        <Failure error={acting.error} />
        <div className="cluster end">
          <Button data-autofocus onClick={onClose}>
            {t("Go back", "돌아가기")}
          </Button>
          <Button variant="danger" busy={acting.isPending} onClick={() => acting.mutate()}>
            {verb}
          </Button>
        </div>
      </div>
    </Dialog>
  );
}

interface ConfirmButtonProps extends Question {
  icon?: LucideIcon;
  /** With an icon, the button shows that alone and has this for its name. */
  label?: string;
  small?: boolean;
}

/** A button that asks first. */
export function ConfirmButton({ icon, label, small, ...question }: ConfirmButtonProps) {
  const [asking, setAsking] = useState(false);
  const ask = () => setAsking(true);
  return (
    <>
      {icon && label ? (
        <IconButton icon={icon} label={label} small={small} onClick={ask} />
      ) : (
        <Button icon={icon} small={small} onClick={ask}>
          {question.verb}
        </Button>
      )}
      {asking && <Confirm {...question} onClose={() => setAsking(false)} />}
    </>
  );
}
