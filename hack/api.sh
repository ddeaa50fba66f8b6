#!/usr/bin/env bash
# check: fails if the exported API is incompatible with the snapshot, has grown past it, or differs from the listing.
# update: takes a new snapshot and listing, unless the API is incompatible with the old snapshot.
set -euo pipefail
cd "$(dirname "$0")/.."
module=$(go list -m)
snapshot=api/safedelete.export
listing=api/safedelete.txt
version=v0.0.0-20261121134650-e1094eeca1b5
apidiff=$PWD/.tools/apidiff-$version/apidiff

[ -x "$apidiff" ] || GOBIN=$(dirname "$apidiff") go install "golang.org/x/exp/cmd/apidiff@$version"

# apidiff exits with 0 whatever it finds, and names the internal packages that it skips.
changes() { "$apidiff" -m "$@" "$snapshot" "$module" 2> >(grep -v '^Ignoring internal package' >&2); }

list() { go run ./internal/cmd/apilist $(go list ./... | grep -v /internal | sed "s#^$module#.#"); }

if [ -e "$snapshot" ] || [ "$1" = check ]; then
  broken=$(changes -incompatible)
  [ -z "$broken" ] || { printf 'The exported API may only grow. Incompatible changes:\n%s\n' "$broken" >&2; exit 1; }
fi
if [ "$1" = update ]; then
  "$apidiff" -m -w "$snapshot" "$module"
  list >"$listing"
else
  added=$(changes)
  [ -z "$added" ] || { printf '%s\nRun `make api` to keep these for good.\n' "$added" >&2; exit 1; }
  list | diff -u "$listing" - >&2 || { echo "Run \`make api\` to bring $listing up to date." >&2; exit 1; }
fi
