import type { LucideIcon } from "lucide-react";
import type { ReactNode } from "react";

/** `waiting` is kept for what waits for a person. */
export type Tone = "neutral" | "info" | "good" | "waiting" | "bad" | "violet";

export type Label = [text: string, tone: Tone];

interface BadgeProps {
  tone?: Tone;
  icon?: LucideIcon;
  title?: string;
  children: ReactNode;
}

export function Badge({ tone = "neutral", icon: Icon, title, children }: BadgeProps) {
  return (
    <span className={`badge tone-${tone}`} title={title}>
      {Icon && <Icon aria-hidden />}
      <span className="truncate">{children}</span>
    </span>
  );
}

const AVATAR_TONES: Tone[] = ["good", "waiting", "info", "violet", "bad"];

/** An initial, for beside a name. An agent's is a hexagon, and a person's is round. */
export function Avatar({ name, agent, small }: { name: string; agent?: boolean; small?: boolean }) {
  const letters = [...name];
  const hash = letters.reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 997, 0);
  const tone = agent ? AVATAR_TONES[hash % AVATAR_TONES.length] : "neutral";
  const initial = letters.find((letter) => /[\p{L}\p{N}]/u.test(letter)) ?? "?";
  return (
    <span aria-hidden className={`avatar tone-${tone}`} data-agent={agent} data-small={small}>
      {initial.toUpperCase()}
    </span>
  );
}

/** A thin bar for a share, from 0 to 1. Say the figures in words beside it. */
export function Meter({ share, tone = "info" }: { share: number; tone?: Tone }) {
  const width = `${Math.min(100, Math.max(0, share * 100 || 0))}%`;
  return (
    <span aria-hidden className={`meter tone-${tone}`}>
      <span style={{ width }} />
    </span>
  );
}
