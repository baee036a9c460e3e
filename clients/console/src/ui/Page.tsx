import { type LucideIcon, Plus } from "lucide-react";
import type { ReactNode } from "react";
import { Link, usePathname } from "@/lib/address";
import { useShortcut } from "@/lib/keys";
import { Button } from "./Button";

interface PageProps {
  title: string;
  /** The screen's parts, each with an address. The one with the present path is marked. */
  tabs?: [href: string, label: string][];
  actions?: ReactNode;
  /** Search and filters. */
  toolbar?: ReactNode;
  /**
   * `list` scrolls and reaches the edges, for rows and tables. `padded` scrolls, with a margin and
   * a limit to its width. `fill` leaves the scrolling to its content.
   */
  layout?: "list" | "padded" | "fill";
  children: ReactNode;
}

export function Page({ title, tabs, actions, toolbar, layout = "list", children }: PageProps) {
  const path = usePathname();
  const isCurrent = (href: string) => href.split("?")[0] === path;
  return (
    <>
      <div className="page-header">
        <h1>{title}</h1>
        {tabs && (
          <nav className="tabs" aria-label={title}>
            {tabs.map(([href, label]) => (
              <Link
                key={label}
                href={href}
                aria-current={isCurrent(href) && "page"}
                ref={isCurrent(href) ? reveal : undefined}
              >
                {label}
              </Link>
            ))}
          </nav>
        )}
        <div className="page-actions">{actions}</div>
      </div>
      {toolbar && <div className="toolbar">{toolbar}</div>}
      <div className={`page-body ${layout}`} tabIndex={layout === "fill" ? undefined : 0}>
        {children}
      </div>
    </>
  );
}

/** On a phone the tabs scroll. */
function reveal(tab: HTMLElement | null): void {
  tab?.scrollIntoView({ block: "nearest", inline: "center" });
}

interface NewButtonProps {
  onClick: () => void;
  icon?: LucideIcon;
  children: string;
}

/** A screen's main button, which the key c presses. */
export function NewButton({ onClick, icon = Plus, children }: NewButtonProps) {
  useShortcut("c", onClick);
  return (
    <Button variant="primary" icon={icon} onClick={onClick} aria-keyshortcuts="c">
      {children}
    </Button>
  );
}

interface SectionProps {
  title: string;
  /** 3 inside a dialog or another section. */
  level?: 2 | 3;
  actions?: ReactNode;
  children: ReactNode;
}

export function Section({ title, level = 2, actions, children }: SectionProps) {
  const Heading = `h${level}` as const;
  return (
    <section className="section">
      <div className="section-header">
        <Heading>{title}</Heading>
        {actions}
      </div>
      {children}
    </section>
  );
}

/** Names and values. Those with no value are left out. */
export function Facts({ facts }: { facts: [name: string, value: ReactNode][] }) {
  return (
    <dl className="facts">
      {facts
        .filter(([, value]) => value || value === 0)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}
