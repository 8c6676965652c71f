add_executable(ptxlab_bench
  cores.cpp
  cpu_device_runner.cpp
  growth.cpp
  held_out.cpp
  instruments.cpp
  latency.cpp
  loops.cpp
  main.cpp
  opencl_runner.cpp
  overheads.cpp
  run_workloads.cpp
  variants.cpp
  workloads.cpp)
ptxlab_unite(ptxlab_bench)
target_link_libraries(ptxlab_bench PRIVATE ptxlab_test_support ptxlab_render allocation_counter fmt::fmt)
target_compile_definitions(ptxlab_bench PRIVATE
  PTXLAB_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  PTXLAB_TOOL="$<TARGET_FILE:ptxlab_tool>"
  PTXLAB_NVCC="${PTXLAB_CUDA_ROOT}/bin/nvcc")
add_dependencies(ptxlab_bench ptxlab_tool)

# The hash of the host's features keeps a shared compiler cache from mixing up machines.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -march=native -dM -E -x c++ /dev/null OUTPUT_VARIABLE host)
string(MD5 host "${host}")
set_source_files_properties(held_out.cpp loops.cpp PROPERTIES
  COMPILE_OPTIONS "-O3;-march=native;-fno-math-errno;-frandom-seed=${host}")

# A new file changes its folder's time. CONFIGURE_DEPENDS would make every build look out of date.
file(GLOB kernels LIST_DIRECTORIES false kernels/*)
file(GLOB held_out kernels/held_out/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS kernels kernels/held_out)
ptxlab_embed(ptxlab_bench bench_kernels.hpp NAMESPACE ptxlab::bench::kernels FILES ${kernels})
ptxlab_embed(ptxlab_bench held_out_kernels.hpp NAMESPACE ptxlab::bench::kernels FILES ${held_out})

find_package(OpenCL QUIET)
if(OpenCL_FOUND)
  target_link_libraries(ptxlab_bench PRIVATE OpenCL::OpenCL)
  set_source_files_properties(opencl_runner.cpp PROPERTIES
    COMPILE_DEFINITIONS "PTXLAB_HAS_OPENCL;CL_TARGET_OPENCL_VERSION=120")
endif()

add_test(NAME workloads COMMAND ptxlab_bench --check)
