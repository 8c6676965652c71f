#!/usr/bin/env bash
# Fuzzes one target: run.sh BUILD TOOLKIT TARGET SECONDS. `tools/dev fuzz` calls it.
# The corpus grows in BUILD/fuzz/TARGET/corpus, and an input that fails is saved beside that.
set -euo pipefail

build=$1 toolkit=$2 target=$3 seconds=$4
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
folder=$build/fuzz/$target
corpus=$folder/corpus
kernels=("$root"/samples/kernels/*.cu "$root"/samples/labs/kernels/*.cu
  "$root"/tests/instruments/kernels/{convergence,memory,races}.cu)

# One module for each kernel of the samples and tests, and the small public ones.
seed_ptx() {
  local file name count=0
  for file in "${kernels[@]}"; do
    "$build/bin/ptxlab" ptx "$file" >"$folder/whole.ptx" 2>/dev/null || continue
    while read -r name; do
      count=$((count + 1))
      "$build/bin/ptxlab" ptx "$folder/whole.ptx" -k "$name" >"$corpus/kernel-$count"
    done < <(sed -n 's/.*\.entry \([^(]*\)(.*/\1/p' "$folder/whole.ptx")
  done
  find "$root/samples" "$root/tests" "$root/../shared/data" -name '*.ptx' -size -8k \
    -exec cp -t "$corpus" {} + 2>/dev/null || true
}

seed_image() {
  local nvcc=("$toolkit/bin/nvcc" -arch=sm_80 "$root/samples/kernels/saxpy.cu")
  local mode
  for mode in none speed size; do
    "${nvcc[@]}" -fatbin "--compress-mode=$mode" -o "$corpus/$mode.fatbin"
  done
  "${nvcc[@]}" -cubin -lineinfo -o "$corpus/lines.cubin"
  "$toolkit/bin/nvcc" -arch=sm_80 "$root/samples/labs/kernels/atomics.cu" -cubin -o "$corpus/mangled.cubin"
  "${nvcc[@]}" -cubin -G -o "$corpus/debug.cubin"
  "${nvcc[@]}" -c -rdc=true -o "$corpus/host.o"
  ar rc "$corpus/host.a" "$corpus/host.o"
}

seed_npy() {
  local type
  for type in i8 u16 f16 f32 f64; do
    "$build/bin/ptxlab" run - --grid 1 --block 1 --arg "${type}[2,3]=i" --save "0=$corpus/$type.npy" \
      <<<'__global__ void k(void*) {}' >/dev/null
  done
}

seed_arguments() {
  cp "$root"/samples/kernels/* "$root"/tests/gpu/kernels/*.cu "$corpus"
  printf '%s%s\n' 'NVIDIA L4,sm=89,sms=58,clock_khz=2040000,memory_khz=6251000,bus_bits=192' \
    ',memory_mib=22478,l2_kib=49152,threads=1536,blocks=24,shared_kib=100' >"$corpus/card"
  echo 'nvcc -DA=1 -UA -I x -isystem=y -gencode arch=compute_80,code=sm_80 -std=c++17 -Xptxas -v' >"$corpus/build"
}

seed_tool_output() {
  "$toolkit/bin/ptxas" -v -lineinfo -arch=sm_80 "$root/samples/kernels/saxpy.ptx" \
    -o "$folder/saxpy.cubin" >"$corpus/ptxas" 2>&1
  PATH=$toolkit/bin:$build/cuda/nvidia/cu13/bin nvdisasm -c -gp -hex "$folder/saxpy.cubin" \
    >"$corpus/nvdisasm" || true
}

seed_costs() {
  sed -n '1,5p;30p;100~200p' "$root/ptx/gpu/costs/h200.tsv" >"$corpus/table"
  printf '%s\n' '@p ld.global.v2.f32 {a, b}, [x+4]; // Both.' 'setp.lt.f32 p|q, a, 0f3f800000;' >"$corpus/lines"
}

seed_capture() {
  "$build/bin/ptxlab" exec --capture "$corpus" -- "$build/bin/ptxlab" run "$root/samples/kernels/saxpy.cu" \
    -D N=16 >/dev/null 2>&1 || true
}

export PTXLAB_CACHE_DIR=$folder/cache PTXLAB_DEVICE=cpu PTXLAB_THREADS=1
if [[ ! -e $folder/seeded ]]; then
  mkdir -p "$corpus"
  case $target in
    module | edit) seed_ptx ;;
    *) "seed_$target" ;;
  esac
  touch "$folder/seeded"
fi

limit=8192
if [[ $target == image ]]; then limit=32768; fi
inputs=("$corpus")
if [[ -d $root/tests/fuzz/inputs/$target ]]; then inputs+=("$root/tests/fuzz/inputs/$target"); fi
if "$build/tests/fuzz_$target" "${inputs[@]}" "-max_total_time=$seconds" "-max_len=$limit" \
  -timeout=25 -mutate_depth=2 -close_fd_mask=1 "-artifact_prefix=$folder/" >"$folder/log" 2>&1; then
  printf '%s: %s\n' "$target" "$(tail -n 1 "$folder/log")"
else
  tail -n 60 "$folder/log" >&2
  exit 1
fi
