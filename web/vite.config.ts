import tailwindcss from "@tailwindcss/vite";
import react from "@vitejs/plugin-react";
import { defineConfig, type Plugin } from "vitest/config";

const inBrowser = { testTimeout: 180_000, hookTimeout: 120_000, expect: { poll: { timeout: 30_000 } } };

/** Vite drops the `async` of one script among several, which then waits for the style sheet. */
const asyncHeadStart: Plugin = {
  name: "async-head-start",
  transformIndexHtml: { order: "post", handler: (html) => html.replace('src="/assets/head-start', "async $&") },
};

// Left alone, the two scripts of index.html would be merged into one, and the controls split into eight.
const groups = [
  { name: "head-start", test: /data\/head-start/, priority: 2 },
  { name: "app", test: /src\/main\.tsx/, priority: 1 },
  { name: "controls", test: /shell\/controls/ },
];

export default defineConfig({
  plugins: [react(), tailwindcss(), asyncHeadStart],
  resolve: { tsconfigPaths: true },
  // The content security policy admits no data: fonts, so nothing is inlined.
  build: {
    outDir: "dist/ui",
    assetsInlineLimit: 0,
    chunkSizeWarningLimit: 700,
    cssTarget: ["chrome123", "firefox120", "safari17.5"],
    modulePreload: { polyfill: false },
    rolldownOptions: { output: { codeSplitting: { groups } } },
  },
  test: {
    projects: [
      { extends: true, test: { name: "unit", include: ["{src,client/src}/**/*.test.{ts,tsx}"], testTimeout: 30_000 } },
      { extends: true, test: { name: "e2e", include: ["e2e/*.test.ts"], ...inBrowser } },
      { extends: true, test: { name: "bench", include: ["e2e/*.measure.ts"], ...inBrowser } },
    ],
  },
});
