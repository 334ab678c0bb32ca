import { readdirSync, readFileSync } from "node:fs";

import js from "@eslint/js";
import globals from "globals";

const FOLDER = "wsnsim/plotting/html/scripts";
const DECLARATION = /^(?:const|let|class|function|async function) (\w+|\{[^}]*\})/gm;

const scripts = readdirSync(new URL(FOLDER, import.meta.url)).map((name) => {
  const path = `${FOLDER}/${name}`;
  const text = readFileSync(new URL(path, import.meta.url), "utf8");
  const declared = [...text.matchAll(DECLARATION)].flatMap((match) => match[1].match(/\w+/g));
  return { path, declared, words: new Set(text.match(/\w+/g)) };
});

// A page's scripts are joined into one module, so each may use what the others declare.
function sharedNames(script) {
  const others = scripts.filter((other) => other !== script);
  const imported = others
    .flatMap((other) => other.declared)
    .filter((name) => !script.declared.includes(name));
  const exported = script.declared.filter((name) => others.some((other) => other.words.has(name)));
  return {
    files: [script.path],
    languageOptions: {
      globals: { ...globals.browser, ...Object.fromEntries(imported.map((name) => [name, false])) },
    },
    rules: { "no-unused-vars": ["error", { varsIgnorePattern: `^(${exported.join("|")})$` }] },
  };
}

export default [
  { ignores: [".venv*/", "out/"] },
  js.configs.recommended,
  { files: ["*.mjs"], languageOptions: { globals: globals.node } },
  { files: ["wsnsim/app/**/*.js"], languageOptions: { globals: globals.browser } },
  ...scripts.map(sharedNames),
];
