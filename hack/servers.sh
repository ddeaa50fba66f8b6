#!/usr/bin/env bash
# Prints a folder that holds etcd, kube-apiserver and kubectl, and gets them if need be.
set -euo pipefail
tools=$(cd "$(dirname "$0")/.." && pwd)/.tools
kubernetes=1.34.3

if [ -n "${KUBEBUILDER_ASSETS:-}" ]; then
  for program in etcd kube-apiserver; do
    [ -x "$KUBEBUILDER_ASSETS/$program" ] || { echo "KUBEBUILDER_ASSETS ($KUBEBUILDER_ASSETS) holds no $program" >&2; exit 1; }
  done
  (cd "$KUBEBUILDER_ASSETS" && pwd)
elif command -v micromamba >/dev/null; then
  prefix=$tools/kubernetes-$kubernetes
  if [ ! -e "$prefix/complete" ] || [ ! -x "$prefix/bin/kubectl" ]; then
    echo "Getting etcd and Kubernetes $kubernetes with micromamba..." >&2
    rm -rf "$prefix"
    micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge \
      "kubernetes-server=$kubernetes" "kubernetes-client=$kubernetes" etcd >&2
    touch "$prefix/complete"
  fi
  echo "$prefix/bin"
else
  echo "No micromamba on PATH: using setup-envtest, which brings no kube-controller-manager..." >&2
  go run sigs.k8s.io/controller-runtime/tools/setup-envtest@v0.25.3 use "${kubernetes%.*}.x" --bin-dir "$tools/envtest" -p path ||
    { echo "Cannot get the servers. Install micromamba, or set KUBEBUILDER_ASSETS." >&2; exit 1; }
fi
