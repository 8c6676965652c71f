# A suite that runs the `ptxlab` program.
function(ptxlab_add_tool_suite name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;DEFINITIONS")
  ptxlab_add_suite(${name} SOURCES ${arg_SOURCES}
                   LIBRARIES ptxlab_test_support nlohmann_json::nlohmann_json)
  target_compile_definitions(test_${name} PRIVATE ${arg_DEFINITIONS})
  add_dependencies(test_${name} ptxlab_tool)
endfunction()

find_program(PTXLAB_CHROMIUM NAMES chromium chromium-browser google-chrome)
ptxlab_add_tool_suite(tool
  SOURCES commands_test.cpp trace_diff_test.cpp golden_test.cpp instruments_test.cpp json_test.cpp page_test.cpp
  DEFINITIONS PTXLAB_CHROMIUM="${PTXLAB_CHROMIUM}")

ptxlab_add_tool_suite(image SOURCES image_test.cpp DEFINITIONS PTXLAB_CUDA_BIN="${PTXLAB_CUDA_ROOT}/bin/")

ptxlab_add_tool_suite(listing SOURCES advice_test.cpp product_advice_test.cpp views_test.cpp builds_test.cpp
  DEFINITIONS PTXLAB_CUDA_BIN="${PTXLAB_CUDA_ROOT}/bin/")

ptxlab_add_tool_suite(cycles SOURCES cycles_test.cpp)

ptxlab_add_tool_suite(verdict SOURCES verdict_test.cpp)

find_program(PTXLAB_MPIRUN NAMES mpirun.openmpi)
ptxlab_add_tool_suite(sweep SOURCES sweep_test.cpp DEFINITIONS PTXLAB_MPIRUN="${PTXLAB_MPIRUN}")

# A sanitizer cannot start under a cap on address space, or late, in a program that lacks it.
if(NOT PTXLAB_SANITIZE)
  ptxlab_add_tool_suite(limits SOURCES limits_test.cpp)
  if(TARGET ptxlab_cudart AND EXISTS ${PTXLAB_CUDA_ROOT}/bin/nvcc)
    ptxlab_add_tool_suite(refusals SOURCES refusals_test.cpp)
    ptxlab_add_tool_suite(exec SOURCES exec_test.cpp
      DEFINITIONS PTXLAB_NVCC="${PTXLAB_CUDA_ROOT}/bin/nvcc" PTXLAB_PRIVATE_DIR="${PTXLAB_PRIVATE_DIR}")
    ptxlab_add_tool_suite(capture SOURCES capture_test.cpp
      DEFINITIONS PTXLAB_NVCC="${PTXLAB_CUDA_ROOT}/bin/nvcc" PTXLAB_PRIVATE_DIR="${PTXLAB_PRIVATE_DIR}")
  endif()
endif()
