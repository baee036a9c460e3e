import { QueryClientProvider } from "@tanstack/react-query";
import { useLayoutEffect } from "react";
import { queryClient } from "@/api/queries";
import { chosenLanguage, language } from "@/lib/language";
import { useStore } from "@/lib/store";
import { Toasts } from "@/ui/toasts";
import { chosenTheme } from "./Preferences";
import { Session } from "./Session";
import { Shell } from "./Shell";

export function App() {
  useStore(chosenLanguage);
  const lang = language();
  const theme = useStore(chosenTheme);
  useLayoutEffect(() => {
    document.documentElement.lang = lang;
    document.documentElement.dataset.theme = theme;
  }, [lang, theme]);
  return (
    <QueryClientProvider client={queryClient}>
      <Session key={lang}>
        <Shell />
      </Session>
      <Toasts />
    </QueryClientProvider>
  );
}
