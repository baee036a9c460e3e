import { Page } from "@/ui/Page";

export function Memories() {
  return <Page title="Memories">{null}</Page>;
}
