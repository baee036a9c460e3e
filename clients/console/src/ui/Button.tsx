import { LoaderCircle, type LucideIcon } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";
import { Link } from "@/lib/address";

interface Look {
  variant?: "primary" | "ghost" | "danger";
  icon?: LucideIcon;
  small?: boolean;
}

function classes(...names: (string | false | undefined)[]): string {
  return names.filter(Boolean).join(" ");
}

interface ButtonProps extends Look, ComponentProps<"button"> {
  /** It shows a spinner and takes no clicks, but keeps the focus. */
  busy?: boolean;
}

export function Button({ variant, icon, small, busy, className, children, ...rest }: ButtonProps) {
  const Icon = busy ? LoaderCircle : icon;
  return (
    <button
      type="button"
      {...rest}
      className={classes("button", variant, small && "small", className)}
      aria-busy={busy || undefined}
      onClick={busy ? (event) => event.preventDefault() : rest.onClick}
    >
      {Icon && <Icon aria-hidden className={busy ? "spin" : undefined} />}
      {children}
    </button>
  );
}

export function IconButton({ label, ...rest }: ButtonProps & { icon: LucideIcon; label: string }) {
  const className = classes("square", rest.className);
  return (
    <Button variant="ghost" {...rest} className={className} aria-label={label} title={label} />
  );
}

interface LinkButtonProps extends Look {
  href: string;
  children: ReactNode;
}

export function LinkButton({ variant, icon: Icon, small, href, children }: LinkButtonProps) {
  return (
    <Link href={href} className={classes("button", variant, small && "small")}>
      {Icon && <Icon aria-hidden />}
      {children}
    </Link>
  );
}
