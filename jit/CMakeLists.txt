ptxlab_part(jit USES model
  SOURCES
    cache/store.cpp
    toolkit/architecture.cpp toolkit/assemble.cpp toolkit/nvrtc.cpp
    toolkit/tool_output.cpp toolkit/toolkit.cpp
    compile/compile.cpp compile/compile_commands.cpp compile/compile_pool.cpp compile/compiler_log.cpp compile/fallback.cpp compile/includes.cpp
    compile/nvcc.cpp compile/preamble.cpp compile/precompiled.cpp compile/run_nvrtc.cpp
    compile/source.cpp compile/standard_headers.cpp compile/worker_process.cpp
    unit/bench.cpp unit/captured_launch.cpp unit/machine_file.cpp unit/compiled_file.cpp unit/family.cpp unit/gate.cpp unit/inspect.cpp unit/measurements.cpp unit/link.cpp
    unit/model_time.cpp unit/parameters.cpp unit/gpu_profile.cpp unit/run.cpp unit/source_lines.cpp unit/unit.cpp
    measure/batch.cpp measure/explain.cpp measure/forms.cpp measure/glossary.cpp measure/kernels.cpp
    measure/machine.cpp measure/model_parameters.cpp measure/survey.cpp measure/patterns.cpp measure/proof.cpp measure/runner.cpp measure/search.cpp
    measure/subject.cpp
    sweep/gpu_runner.cpp sweep/objective.cpp sweep/reference.cpp sweep/results.cpp sweep/results_file.cpp
    sweep/search.cpp sweep/shard.cpp sweep/space.cpp sweep/sweep.cpp sweep/t4.cpp
    sweep/variant_runner.cpp sweep/worker_pool.cpp)
target_include_directories(ptxlab_jit_part PUBLIC include)
target_link_libraries(ptxlab_jit_part PRIVATE nlohmann_json::nlohmann_json)
ptxlab_embed(ptxlab_jit_part embedded_headers.hpp NAMESPACE ptxlab::jit::embedded
  FILES compile/headers/cub.cuh compile/headers/float.h compile/headers/prelude.cuh)

ptxlab_embed(ptxlab_jit_part measure_files.hpp NAMESPACE ptxlab::jit::measure::files FILES measure/machine.cu measure/model.cu)

# `jit::Execution` is part of this library, though its code is in tools/exec.
ptxlab_library(jit jit exec)
target_link_libraries(ptxlab_jit PUBLIC ptxlab_runtime)
file(MAKE_DIRECTORY ${PTXLAB_PRIVATE_DIR})
file(CREATE_LINK ${PTXLAB_CUDA_EXTRAS} ${PTXLAB_PRIVATE_DIR}/cuda SYMBOLIC)
