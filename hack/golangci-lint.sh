#!/usr/bin/env bash
# Runs the pinned golangci-lint, and gets it if need be.
set -euo pipefail
version=2.12.2
prefix=$(cd "$(dirname "$0")/.." && pwd)/.tools/golangci-lint-$version

if [ ! -x "$prefix/bin/golangci-lint" ]; then
  echo "Getting golangci-lint $version..." >&2
  if command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge --no-deps \
      "golangci-lint=$version" >&2
  else
    GOBIN=$prefix/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$version"
  fi
fi
# A cache that is shared with another checkout gives that one's paths, in which no nolint comment is found.
export GOLANGCI_LINT_CACHE=${GOLANGCI_LINT_CACHE:-$prefix/cache}
exec "$prefix/bin/golangci-lint" "$@"
