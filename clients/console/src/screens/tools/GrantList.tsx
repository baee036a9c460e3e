import type { Grant } from "hivecorp-client/tools";
import type { ReactNode } from "react";
import { address, Link } from "@/lib/address";
import { ApprovalBadge, maxRiskLabel, roleLabel } from "./labels";

interface GrantListProps {
  grants: Grant[];
  /** What to show in place of a grant's approval, if anything. */
  remark?: (grant: Grant) => ReactNode;
}

/** Grants in a drawer. Each leads to its role's grants. */
export function GrantList({ grants, remark }: GrantListProps) {
  return (
    <ul className="tools-box">
      {grants.map((grant) => (
        <li key={grant.id}>
          <Link
            className="row tools-grant"
            href={address("/tools/grants", { role: grant.role === "*" ? "" : grant.role })}
          >
            <span className="strong truncate">{roleLabel(grant.role)}</span>
            <code className="grow text">{grant.toolPattern}</code>
            <span className="muted small">{maxRiskLabel(grant.maxRisk)}</span>
            {remark?.(grant) || <ApprovalBadge grant={grant} />}
          </Link>
        </li>
      ))}
    </ul>
  );
}
