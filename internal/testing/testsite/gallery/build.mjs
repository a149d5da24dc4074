// Bundles the gallery's apps into the folder that the first argument names.
import { build } from "esbuild";

await build({
  entryPoints: ["apps/*"],
  outdir: process.argv[2],
  bundle: true,
  jsx: "automatic",
  define: { "process.env.NODE_ENV": '"production"' },
  logLevel: "error",
});
