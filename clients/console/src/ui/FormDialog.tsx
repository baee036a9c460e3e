import { HiveError } from "hivecorp-client/browser";
import type { KeyboardEvent, ReactNode } from "react";
import { useAction } from "@/api/queries";
import type { Form, FormValues } from "@/lib/form";
import { isComposing, isEnter } from "@/lib/keys";
import { t } from "@/lib/language";
import { useWhileMounted } from "@/lib/mounted";
import { Button } from "./Button";
import { Dialog, type DialogProps } from "./Dialog";
import { Failure, Notice } from "./states";
import { toast } from "./toasts";

interface FormDialogProps<Values extends FormValues> extends Omit<DialogProps, "actions"> {
  form: Form<Values>;
  onClose: () => void;
  /** The label of the button. */
  verb: string;
  /** Makes the calls. If it throws, the dialog stays, with the error and all that was typed. */
  save: () => Promise<unknown>;
  /** What to say afterwards. */
  done?: string;
  /** What to show for an error, where there is more to say than its message. */
  explain?: (error: Error) => ReactNode;
}

/** A form in a dialog. Closing it keeps the draft, and Cancel drops it. */
export function FormDialog<Values extends FormValues>(props: FormDialogProps<Values>) {
  const { form, verb, save, done, explain, children, ...dialog } = props;
  const close = useWhileMounted(dialog.onClose);
  const finish = () => {
    form.reset();
    close();
  };
  const saving = useAction(async () => {
    // An update with an empty mask would mean every field.
    if (form.changed.length || !form.etag) await save();
    finish();
    if (done) toast(done);
  });
  const stale = form.changedByOthers.length > 0;
  const refusedAsStale = saving.error instanceof HiveError && saving.error.code === "ABORTED";

  return (
    <Dialog {...dialog}>
      <form
        className="dialog-form"
        onKeyDown={submitKeys}
        onSubmit={(event) => {
          event.preventDefault();
          event.stopPropagation();
          if (!saving.isPending) saving.mutate();
        }}
      >
        <div className="dialog-body">{children}</div>
        <div className="dialog-footer">
          {stale && <StaleNotice form={form} onChoice={saving.reset} />}
          {saving.error &&
            !(stale && refusedAsStale) &&
            (explain?.(saving.error) ?? <Failure error={saving.error} />)}
          <div className="cluster end">
            <Button onClick={finish}>{t("Cancel", "취소")}</Button>
            <Button type="submit" variant="primary" busy={saving.isPending}>
              {verb}
            </Button>
          </div>
        </div>
      </form>
    </Dialog>
  );
}

/** For a form's `onKeyDown`: Ctrl-Enter submits, and the Enter that ends a syllable doesn't. */
export function submitKeys(event: KeyboardEvent<HTMLFormElement>): void {
  // A dialog inside the form, such as a confirmation, keeps its keys.
  if ((event.target as Element).closest("dialog") !== event.currentTarget.closest("dialog")) return;
  if (isEnter(event) && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    event.currentTarget.requestSubmit();
  } else if (
    event.key === "Enter" &&
    isComposing(event) &&
    event.target instanceof HTMLInputElement
  ) {
    event.preventDefault();
  }
}

function StaleNotice<Values extends FormValues>(props: { form: Form<Values>; onChoice(): void }) {
  const choose = (choice: () => void) => () => {
    choice();
    props.onChoice();
  };
  const choices = (
    <>
      <Button small onClick={choose(props.form.keepMine)}>
        {t("Keep my edits", "내 수정 유지")}
      </Button>
      <Button small onClick={choose(props.form.reset)}>
        {t("Take theirs", "바뀐 내용 사용")}
      </Button>
    </>
  );
  return (
    <Notice
      tone="waiting"
      title={t("Someone changed this while you edited it", "수정하는 동안 다른 사람이 바꿨습니다")}
      action={choices}
    >
      {t(
        "Their version is shown under each field. Choose, then save.",
        "바뀐 내용은 각 칸 아래에 있습니다. 선택한 뒤 저장해 주세요.",
      )}
    </Notice>
  );
}
