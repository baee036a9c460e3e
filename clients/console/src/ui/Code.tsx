import { Check, Copy } from "lucide-react";
import { useEffect, useState } from "react";
import { t } from "@/lib/language";
import { IconButton } from "./Button";

/** Text as it is, such as a command's output. A long one scrolls, unless it is `whole`. */
export function Code({ children, whole }: { children: string; whole?: boolean }) {
  return (
    <div className="code" data-whole={whole}>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it */}
      <pre tabIndex={0}>{children}</pre>
      <CopyButton text={children} />
    </div>
  );
}

export function CopyButton({ text }: { text: string }) {
  const [copied, setCopied] = useState(false);
  useEffect(() => {
    if (!copied) return;
    const timer = setTimeout(() => setCopied(false), 1500);
    return () => clearTimeout(timer);
  }, [copied]);
  // Only a secure page has a clipboard.
  if (!navigator.clipboard) return null;
  return (
    <IconButton
      small
      icon={copied ? Check : Copy}
      label={copied ? t("Copied", "복사됨") : t("Copy", "복사")}
      onClick={() => navigator.clipboard.writeText(text).then(() => setCopied(true), reportError)}
    />
  );
}
