import react from "@vitejs/plugin-react";
import { defineConfig, type Plugin } from "vitest/config";

/** The address that a running `belay web` printed, set by scripts/dev-workbench.sh. */
const engine = process.env.BELAY_WEB_URL ? new URL(process.env.BELAY_WEB_URL) : undefined;

const printAddressWithToken: Plugin = {
  name: "print-address-with-token",
  configureServer(server) {
    server.printUrls = () => console.log(`${server.resolvedUrls?.local[0]}${engine?.hash ?? ""}`);
  },
};

export default defineConfig({
  plugins: [react(), printAddressWithToken],
  // The content security policy allows fonts only as files.
  build: { assetsInlineLimit: 0, chunkSizeWarningLimit: 1000 },
  server: {
    host: "127.0.0.1",
    // The Host header passes unchanged, so belay still checks Origin against it.
    proxy: engine && { "/rpc": { target: engine.origin, ws: true } },
  },
  test: { include: ["src/**/*.test.{ts,tsx}"] },
});
