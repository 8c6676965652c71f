#!/usr/bin/env bash
# Packs an installed tree with the GPU's tests and benchmark: bundle.sh SOURCE BUILD
set -euo pipefail
source=$1 build=$2
staging=$(mktemp -d)
trap 'rm -rf "$staging"' EXIT
tree=$staging/ptxlab

# The component leaves out what came from NVIDIA, which is not ours to pass on.
cmake --install "$build" --prefix "$tree" --component ptxlab --strip >/dev/null
mkdir -p "$tree/tests" "$tree"/share/ptxlab/tests/{bench,gpu,instruments,model}
install -s "$build"/tests/{test_wrapper,test_wrapper_fault,test_gpu,test_probes,record_gpu,conform_gpu,conform_api,fit_sfu,bench_gpu_parts,time_launches} "$tree/tests"
cp -r "$source"/tests/gpu/{kernels,programs,run.sh,*.py} "$tree/share/ptxlab/tests/gpu"
cp -r "$source/tests/instruments/kernels" "$tree/share/ptxlab/tests/instruments"
cp -r "$source"/tests/model/{kernels,*.txt,*.py} "$tree/share/ptxlab/tests/model"
cp -r "$source/tests/bench/kernels" "$tree/share/ptxlab/tests/bench"
for action in test bench conform record; do
  # shellcheck disable=SC2016
  printf '#!/bin/sh\nhere=$(dirname "$(readlink -f "$0")")\n%s %s "$@"\n' \
    'exec sh "$here/share/ptxlab/tests/gpu/run.sh" "$here" "$here/share/ptxlab"' "$action" >"$tree/$action-gpu"
  chmod +x "$tree/$action-gpu"
done

# Of the libraries that it needs, a plain Debian or Ubuntu lacks only this one.
cp -L "$(ldd "$tree/bin/ptxlab" | awk '/libfmt/ { print $3 }')" "$tree/lib"
# shellcheck disable=SC2016
patchelf --set-rpath '$ORIGIN/../lib' "$tree"/bin/ptxlab "$tree"/tests/*
for file in "$tree"/lib/ptxlab/*; do
  if [[ -f $file && ! -L $file && $(patchelf --print-needed "$file") == *libfmt* ]]; then
    # shellcheck disable=SC2016
    patchelf --add-rpath '$ORIGIN/..' "$file"
  fi
done

tar -C "$staging" --owner 0 --group 0 -c ptxlab | xz -T0 -3 >"$build/ptxlab-bundle.partial"
mv "$build/ptxlab-bundle.partial" "$build/ptxlab-bundle.tar.xz"
echo "$build/ptxlab-bundle.tar.xz"
