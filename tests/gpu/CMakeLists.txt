# These skip themselves without a GPU. run.sh runs them, here or from the bundle.
ptxlab_add_tool_suite(gpu SOURCES course_test.cpp launch_test.cpp measure_test.cpp timer_test.cpp)
set_tests_properties(gpu PROPERTIES RUN_SERIAL ON SKIP_REGULAR_EXPRESSION "test cases: +0 ")
add_test(NAME gpu_exec COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/exec_test.py $<TARGET_FILE:ptxlab_tool>)
set_tests_properties(gpu_exec PROPERTIES
  LABELS slow RUN_SERIAL ON SKIP_REGULAR_EXPRESSION "SKIPPED: there is no GPU")

add_library(ptxlab_recording STATIC recording.cpp)
target_link_libraries(ptxlab_recording PUBLIC ptxlab_test_support nlohmann_json::nlohmann_json fmt::fmt)
target_compile_definitions(ptxlab_recording PUBLIC PTXLAB_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_executable(record_gpu record.cpp)
add_executable(bench_gpu_parts bench_parts.cpp)
foreach(program record_gpu bench_gpu_parts)
  target_link_libraries(${program} PRIVATE ptxlab_recording)
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endforeach()
target_link_libraries(record_gpu PRIVATE ptxlab_conformance)
add_custom_target(ptxlab_gpu_programs)
add_dependencies(ptxlab_gpu_programs bench_gpu_parts conform_gpu record_gpu test_gpu test_wrapper test_wrapper_fault)

# The rest need no GPU.
ptxlab_add_suite(recordings SOURCES recordings_test.cpp LIBRARIES ptxlab_recording)

# Under other names, the CPU device passes for NVIDIA's driver, and can be loaded beside itself.
set(disguised ${PROJECT_BINARY_DIR}/tests/libptxlab_gpu.so.1)
add_custom_command(OUTPUT ${disguised} DEPENDS ptxlab_cpu VERBATIM
  COMMAND ${CMAKE_COMMAND} -E env LC_ALL=C sed -e s/ptxlab_cpu_instruments/ptxlab_cpu_unavailable/g
          -e s/libptxlab_cpu.so.1/libptxlab_gpu.so.1/g $<TARGET_FILE:ptxlab_cpu> > ${disguised})
add_library(simulated_gpu MODULE simulated_gpu.cpp ${disguised})
target_link_libraries(simulated_gpu PRIVATE ptxlab_cuda_headers ${CMAKE_DL_LIBS})
# As a library that does not exist yet, CMake would turn its path into a name to search for.
target_link_options(simulated_gpu PRIVATE LINKER:--no-as-needed ${disguised})
set_target_properties(simulated_gpu PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests BUILD_RPATH ${PROJECT_BINARY_DIR}/tests)
ptxlab_add_tool_suite(simulated SOURCES simulated_test.cpp
  DEFINITIONS SIMULATED_GPU="$<TARGET_FILE:simulated_gpu>" $<$<BOOL:${PTXLAB_SANITIZE}>:PTXLAB_SANITIZED>)
add_dependencies(test_simulated simulated_gpu)

# On a GPU if there is one, and otherwise on the disguised CPU device.
ptxlab_add_suite(probes SOURCES probes_test.cpp ../cpu/random_kernel.cpp LIBRARIES ptxlab_test_support)
add_dependencies(test_probes simulated_gpu)
add_dependencies(ptxlab_gpu_programs test_probes)
ptxlab_add_suite(probed_corpus SOURCES probed_corpus_test.cpp LIBRARIES ptxlab_test_support ptxlab_ptx_test_support)
add_dependencies(test_probed_corpus simulated_gpu)
foreach(suite probes probed_corpus)
  add_test(NAME ${suite}_slow COMMAND test_${suite})
  set_tests_properties(${suite}_slow PROPERTIES LABELS slow ENVIRONMENT PTXLAB_SLOW_TESTS=1)
endforeach()
