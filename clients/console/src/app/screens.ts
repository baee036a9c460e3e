import {
  Bot,
  Brain,
  ChartColumn,
  Inbox as InboxIcon,
  type LucideIcon,
  MessageSquare,
  Sprout,
  SquareKanban,
  Wrench,
} from "lucide-react";
import { type ComponentType, lazy } from "react";
import { t } from "@/lib/language";

// Fetched when first opened, which keeps the first load small.
const Agents = lazy(async () => ({ default: (await import("@/screens/agents/Agents")).Agents }));
const Board = lazy(async () => ({ default: (await import("@/screens/board/Board")).Board }));
const Chat = lazy(async () => ({ default: (await import("@/screens/chat/Chat")).Chat }));
const Growth = lazy(async () => ({ default: (await import("@/screens/growth/Growth")).Growth }));
const Inbox = lazy(async () => ({ default: (await import("@/screens/inbox/Inbox")).Inbox }));
const Memories = lazy(async () => ({
  default: (await import("@/screens/memory/Memories")).Memories,
}));
const Tools = lazy(async () => ({ default: (await import("@/screens/tools/Tools")).Tools }));
const Usage = lazy(async () => ({ default: (await import("@/screens/usage/Usage")).Usage }));

export interface Screen {
  /** The screen also has the paths below this one. */
  path: string;
  name: string;
  /** The key that leads there after g. */
  key: string;
  icon: LucideIcon;
  View: ComponentType;
}

export function screens(): Screen[] {
  return [
    { path: "/", name: t("Inbox", "받은 요청"), key: "i", icon: InboxIcon, View: Inbox },
    { path: "/chat", name: t("Chat", "대화"), key: "c", icon: MessageSquare, View: Chat },
    { path: "/board", name: t("Board", "보드"), key: "b", icon: SquareKanban, View: Board },
    { path: "/memory", name: t("Memory", "기억"), key: "m", icon: Brain, View: Memories },
    { path: "/tools", name: t("Tools", "도구"), key: "t", icon: Wrench, View: Tools },
    { path: "/agents", name: t("Agents", "에이전트"), key: "a", icon: Bot, View: Agents },
    { path: "/growth", name: t("Growth", "성장"), key: "g", icon: Sprout, View: Growth },
    { path: "/usage", name: t("Usage", "사용량"), key: "u", icon: ChartColumn, View: Usage },
  ];
}

export function screenAt(path: string): Screen | undefined {
  const first = `/${path.split("/")[1]}`;
  return screens().find((screen) => screen.path === (first === "/inbox" ? "/" : first));
}
