#!/usr/bin/env bash
# Builds the *.min.js files here, which are the web globals, from their npm packages.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
packages=(core-js-pure@3.51.0 @exodus/bytes@1.16.0)

cd "$(mktemp -d)"
trap 'rm -rf "$PWD"' EXIT
npm install --prefix . --ignore-scripts --no-audit --no-fund esbuild@0.28.2 "${packages[@]}"

# core-js draws a random number as it loads, which would shift those that the script gets.
bundle() {
  npx esbuild --bundle --minify --platform=neutral --main-fields=module,main --format=iife --target=es2020 \
    --define:Math.random=Number --outfile="$here/$1.min.js" <<<"$2"
}
bundle url "import URL from 'core-js-pure/stable/url/index.js'
import URLSearchParams from 'core-js-pure/stable/url-search-params/index.js'
Object.assign(provided, { URL, URLSearchParams })"
bundle base64 "import atob from 'core-js-pure/stable/atob.js'
import btoa from 'core-js-pure/stable/btoa.js'
Object.assign(provided, { atob, btoa })"
bundle text "import { TextDecoder, TextEncoder } from '@exodus/bytes/encoding-lite.js'
Object.assign(provided, { TextDecoder, TextEncoder })"

for package in "${packages[@]}"; do
  printf '%s\n\n%s\n\n' "$package" "$(cat "node_modules/${package%@*}/LICENSE")"
done >"$here/LEGAL.txt"
