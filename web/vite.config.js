import { defineConfig } from "vite";

const build = {
  // The Content-Security-Policy allows no data: URLs.
  assetsInlineLimit: 0,
  modulePreload: false,
  license: { fileName: "licenses.md" },
};

const app = { build, server: { proxy: { "/api/v1": { target: "http://127.0.0.1:8471" } } } };

// The portal is built apart, so that it shares no file with the admin app. Its URLs are relative, since a proxy
// may serve it below a path.
const portal = {
  root: "src/portal",
  base: "./",
  publicDir: "../../public",
  build: { ...build, outDir: "../../dist/portal", emptyOutDir: true },
  server: { proxy: { "/api/v1": { target: "http://127.0.0.1:8472" } } },
};

export default defineConfig(({ mode }) => (mode === "portal" ? portal : app));
