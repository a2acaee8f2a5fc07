import { defineConfig, type Plugin } from "vite";

/** Adds all the files as one, in the form that src/console/page.cc reads. */
const pack: Plugin = {
  name: "pack",
  generateBundle: {
    order: "post",
    handler(_options, bundle) {
      const text = new TextDecoder();
      const parts = Object.values(bundle).map((file) => {
        const content = file.type === "chunk" ? file.code : file.source;
        const source = typeof content === "string" ? content : text.decode(content);
        return `${file.fileName}\n${new TextEncoder().encode(source).length}\n${source}`;
      });
      this.emitFile({ type: "asset", fileName: "page.pack", source: parts.join("") });
    },
  },
};

export default defineConfig({
  base: "./",
  logLevel: "warn",
  plugins: [pack],
  build: {
    outDir: "../build/web",
    emptyOutDir: true,
    assetsDir: "",
    assetsInlineLimit: 0, // The content security policy allows no data: URL.
    cssCodeSplit: false,
    cssTarget: "chrome123", // Older targets get a light-dark() that ignores the chosen theme.
    modulePreload: false,
    license: { fileName: "licences.txt" },
  },
  server: { proxy: { "/api": "http://127.0.0.1:8181" } },
});
