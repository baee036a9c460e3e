import { useEffect } from "react";
import { navigate, useParameters, usePathname } from "@/lib/address";
import { Figures } from "./Figures";
import { ProposalDrawer } from "./ProposalDrawer";
import { Proposals } from "./Proposals";
import "./growth.css";

export function Growth() {
  const path = usePathname();
  const { id } = useParameters();
  const showsFigures = path === "/growth/figures";
  const isUnknown = !showsFigures && path.startsWith("/growth/");
  useEffect(() => {
    if (isUnknown) navigate(`/growth${location.search}`, { replace: true });
  }, [isUnknown]);
  return (
    <>
      {showsFigures ? <Figures /> : <Proposals />}
      {id && <ProposalDrawer key={id} id={id} />}
    </>
  );
}
