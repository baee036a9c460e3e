import { type ComponentType, useEffect } from "react";
import { navigate, usePathname } from "@/lib/address";
import { Audit } from "./Audit";
import { Catalog } from "./Catalog";
import { Grants } from "./Grants";
import { Repositories } from "./Repositories";
import { Sources } from "./Sources";
import { TryTask } from "./TryTask";
import "./tools.css";

const VIEWS: Record<string, ComponentType> = {
  "/tools": Catalog,
  "/tools/grants": Grants,
  "/tools/sources": Sources,
  "/tools/repositories": Repositories,
  "/tools/try": TryTask,
  "/tools/audit": Audit,
};

export function Tools() {
  const path = usePathname();
  const View = VIEWS[path];
  const isUnknown = !View && path.startsWith("/tools/");
  useEffect(() => {
    if (isUnknown) navigate(`/tools${location.search}`, { replace: true });
  }, [isUnknown]);
  return View && <View />;
}
