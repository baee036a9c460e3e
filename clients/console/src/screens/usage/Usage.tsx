import { Page } from "@/ui/Page";

export function Usage() {
  return <Page title="Usage">{null}</Page>;
}
