#!/usr/bin/env bash
# Installs what is missing, and builds the manual as a site in build/docs/html.
# An undocumented public name, a broken link, or a page that the README does not list is an error.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

.ci/install.sh docs </dev/null
out=build/docs
if ! cmp -s docs/site/requirements.txt "$out/venv/requirements.txt"; then
  python3 -m venv "$out/venv"
  "$out/venv/bin/pip" install --quiet --disable-pip-version-check -r docs/site/requirements.txt
  cp docs/site/requirements.txt "$out/venv/requirements.txt"
fi

# Sphinx checks only the pages that it reads, so it must remember none from the last build.
rm -rf "$out"/{source,doctrees,html}
mkdir "$out/source"
"$out/venv/bin/sphinx-build" --quiet --no-color --fail-on-warning --conf-dir docs/site \
  --doctree-dir "$out/doctrees" "$out/source" "$out/html"
echo "The manual is $PWD/$out/html/index.html"
