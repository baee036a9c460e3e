import { useEffect, useRef } from "react";

/** `action`, but only while the component is shown. A slow save may end after its dialog has. */
export function useWhileMounted(action: () => void): () => void {
  const mounted = useRef(false);
  useEffect(() => {
    mounted.current = true;
    return () => {
      mounted.current = false;
    };
  }, []);
  return () => mounted.current && action();
}
