import { X } from "lucide-react";
import { type ReactNode, useId, useLayoutEffect, useRef } from "react";
import { isComposing } from "@/lib/keys";
import { t } from "@/lib/language";
import { IconButton } from "./Button";

export interface DialogProps {
  title: string;
  /** Without it, the dialog can't be dismissed. */
  onClose?: () => void;
  /** A drawer slides in at the side, for the details of something in a list. */
  shape?: "narrow" | "wide" | "drawer";
  /** Buttons beside the title. */
  actions?: ReactNode;
  children: ReactNode;
}

/** Open for as long as it is rendered. It takes the focus, and gives it back. */
export function Dialog({ title, onClose, shape, actions, children }: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useLayoutEffect(() => {
    const element = dialog.current;
    if (!element) return;
    element.showModal();
    const field = "[data-autofocus], form :is(input, textarea, select):not(:disabled, [readonly])";
    const first = element.querySelector<HTMLElement>(shape === "drawer" ? "h2" : field);
    first?.focus();
    // One inside it that was drawn at the same time has opened first, and would lie beneath.
    for (const inner of element.querySelectorAll<HTMLDialogElement>("dialog[open]")) {
      inner.close();
      inner.showModal();
    }
    return () => element.close();
  }, [shape]);

  return (
    <dialog
      ref={dialog}
      className={`dialog ${shape ?? ""}`}
      aria-labelledby={titleId}
      // The Escape that drops a half-typed syllable leaves the dialog open.
      onKeyDown={(event) => event.key === "Escape" && isComposing(event) && event.preventDefault()}
      onCancel={(event) => {
        // React also hands us that of a dialog or a file picker inside this one.
        if (event.target !== dialog.current) return;
        event.preventDefault();
        onClose?.();
      }}
      // A browser doesn't let a second Escape be refused.
      onClose={(event) => event.target === dialog.current && dialog.current?.showModal()}
      onMouseDown={(event) => event.target === dialog.current && onClose?.()}
    >
      <div className="dialog-header">
        <h2 id={titleId} tabIndex={-1}>
          {title}
        </h2>
        {actions}
        {onClose && <IconButton icon={X} label={t("Close", "닫기")} onClick={onClose} />}
      </div>
      {children}
    </dialog>
  );
}

/** The part of a dialog that scrolls. */
export function DialogBody({ children }: { children: ReactNode }) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it
    <div className="dialog-body" tabIndex={0}>
      {children}
    </div>
  );
}

export function Drawer({ children, ...rest }: Omit<DialogProps, "shape">) {
  return (
    <Dialog {...rest} shape="drawer">
      <DialogBody>{children}</DialogBody>
    </Dialog>
  );
}
