import { Hash, type LucideIcon, Search, SquareKanban } from "lucide-react";
import { type KeyboardEvent, useId, useState } from "react";
import { navigate, to } from "@/lib/address";
import { isComposing } from "@/lib/keys";
import { t } from "@/lib/language";
import { useRoomIds } from "@/parts/choices";
import { Dialog } from "@/ui/Dialog";
import { screens } from "./screens";

const MOST_SHOWN = 10;

interface Destination {
  href: string;
  name: string;
  icon: LucideIcon;
  kind?: string;
}

function useDestinations(typed: string): Destination[] {
  const rooms = useRoomIds();
  const all: Destination[] = [
    ...screens().map(({ path, name, icon }) => ({ href: path, name, icon })),
    ...rooms.map((name) => ({ href: to.chat(name), name, icon: Hash, kind: t("Chat", "대화") })),
    ...rooms.map((name) => ({
      href: to.board(name),
      name,
      icon: SquareKanban,
      kind: t("Board", "보드"),
    })),
  ];
  const words = typed.toLowerCase().split(/\s+/);
  const found = all
    .filter((each) =>
      words.every((word) => `${each.name} ${each.kind ?? ""}`.toLowerCase().includes(word)),
    )
    .slice(0, MOST_SHOWN);
  if (!typed) return found;
  const kind = t("Search memory", "기억 검색");
  return [...found, { href: to.memorySearch(typed), name: typed, icon: Search, kind }];
}

/** Leads to a screen, a room or a search, by typing. */
export function CommandMenu({ onClose }: { onClose(): void }) {
  const [typed, setTyped] = useState("");
  const [chosen, setChosen] = useState(0);
  const destinations = useDestinations(typed.trim());
  const id = useId();
  const go = (destination: Destination | undefined) => {
    onClose();
    if (destination) navigate(destination.href);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (isComposing(event) || !["Enter", "ArrowDown", "ArrowUp"].includes(event.key)) return;
    event.preventDefault();
    if (event.key === "Enter") return go(destinations[chosen]);
    const step = event.key === "ArrowDown" ? 1 : destinations.length - 1;
    setChosen((chosen + step) % destinations.length);
  };
  const label = t("A screen, a room, or words to search for", "화면, 대화방 또는 검색어");
  return (
    <Dialog title={t("Go to", "이동")} onClose={onClose}>
      <div className="command-menu">
        <input
          data-autofocus
          role="combobox"
          aria-label={label}
          aria-expanded
          aria-controls={id}
          aria-activedescendant={`${id}-${chosen}`}
          placeholder={label}
          value={typed}
          onKeyDown={onKeyDown}
          onChange={(event) => {
            setTyped(event.target.value);
            setChosen(0);
          }}
        />
        <div id={id} role="listbox" aria-label={t("Destinations", "이동할 곳")}>
          {destinations.map((destination, index) => (
            // biome-ignore lint/a11y/useKeyWithClickEvents: the input above takes the keys
            <div
              key={destination.href}
              id={`${id}-${index}`}
              role="option"
              tabIndex={-1}
              aria-selected={index === chosen}
              onMouseMove={() => setChosen(index)}
              onClick={() => go(destination)}
            >
              <destination.icon aria-hidden />
              <span className="grow truncate">{destination.name}</span>
              <span className="muted small">{destination.kind}</span>
            </div>
          ))}
        </div>
      </div>
    </Dialog>
  );
}
