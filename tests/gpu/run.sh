#!/bin/sh
# Runs what needs a GPU, in a build folder or in the bundle: run.sh TREE FILES test|bench|conform|record
# TREE has bin/ and tests/. FILES has samples/ and tests/gpu/.
set -eu
tree=$1 action=$3
export PTXLAB_TEST_FILES="$2" PTXLAB_GPU=""
shift 3

if ! why=$("$tree/bin/ptxlab" devices --device gpu 2>&1); then
  echo "SKIPPED: ${why#ptxlab: error: }"
  if [ "$action" = test ]; then exit 0; else exit 2; fi
fi

case $action in
  bench) exec python3 "$PTXLAB_TEST_FILES/tests/gpu/bench_gpu.py" "$tree" "$@" ;;
  conform) exec "$tree/tests/conform_gpu" "$@" ;;
  record)
    "$tree/tests/record_gpu" "${1:-.}"
    exec python3 "$PTXLAB_TEST_FILES/tests/model/record.py" "$tree" "${1:-.}"
    ;;
esac

echo "$why" | sed -n 2,4p
status=0
if [ $# -eq 0 ]; then
  for suite in wrapper wrapper_fault; do
    PTXLAB_DEVICE=gpu "$tree/tests/test_$suite" --no-intro || status=1
  done
  if "$tree/bin/ptxlab" devices --device gpu | grep -q sm_90; then "$tree/tests/test_probes" --no-intro || status=1; fi
  python3 "$PTXLAB_TEST_FILES/tests/gpu/exec_test.py" "$tree/bin/ptxlab" || status=1
  if [ -d "$tree/python" ]; then
    PYTHONPATH=$tree/python:$tree/python-packages python3 -B -m pytest -q -rs -p no:cacheprovider \
      "$PTXLAB_TEST_FILES"/tests/python/test_*.py || status=1
  else
    echo "SKIPPED: the Python package is not in $tree"
  fi
fi
PTXLAB_DEVICE=gpu "$tree/tests/test_gpu" --no-intro "$@" || status=1
exit $status
