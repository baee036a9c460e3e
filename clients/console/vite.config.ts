import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

export default defineConfig({
  plugins: [react()],
  resolve: {
    tsconfigPaths: true,
    // The linked client has its own copies.
    dedupe: ["@bufbuild/protobuf", "@connectrpc/connect"],
  },
  build: {
    outDir: "../../services/gateway/src/hivecorp_gateway/console",
    emptyOutDir: true,
    // The content security policy allows no data: URL.
    assetsInlineLimit: 0,
    license: { fileName: "licenses.txt" },
    chunkSizeWarningLimit: 1000,
  },
  server: {
    proxy: { "^/hive\\.": { target: `http://127.0.0.1:${process.env.HIVE_WEB_PORT ?? 8420}` } },
  },
});
