add_library(ptxlab_cpu_test_support STATIC support.cpp)
target_link_libraries(ptxlab_cpu_test_support PUBLIC ptxlab_test_main ptxlab_jit)

# A suite of kernels. It runs on each tier, and with the vector instructions of lesser hosts.
function(ptxlab_add_execution_suite name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  ptxlab_add_suite(${name} SOURCES ${arg_SOURCES} LIBRARIES ptxlab_cpu_test_support ${arg_LIBRARIES})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT PTXLAB_ENGINE=interpreter)
  if(TARGET ptxlab_codegen)
    add_test(NAME ${name}_compiled COMMAND test_${name})
    add_test(NAME ${name}_compiled_avx2 COMMAND test_${name})
    set_tests_properties(${name}_compiled PROPERTIES ENVIRONMENT PTXLAB_ENGINE=compiled)
    set_tests_properties(${name}_compiled_avx2 PROPERTIES LABELS slow
                         ENVIRONMENT "PTXLAB_ENGINE=compiled;PTXLAB_VECTOR_ISA=avx2")
  endif()
  foreach(isa avx2 baseline)
    add_test(NAME ${name}_${isa} COMMAND test_${name})
    set_tests_properties(${name}_${isa} PROPERTIES LABELS slow
                         ENVIRONMENT "PTXLAB_ENGINE=interpreter;PTXLAB_VECTOR_ISA=${isa}")
  endforeach()
endfunction()

ptxlab_add_execution_suite(cpu_execution
  SOURCES calls_test.cpp memory_test.cpp pitfalls_test.cpp scheduling_test.cpp vectors_test.cpp
  LIBRARIES nlohmann_json::nlohmann_json ptxlab_random_edits)

ptxlab_add_suite(edited_results SOURCES edited_test.cpp random_kernel.cpp
  LIBRARIES ptxlab_cpu_test_support ptxlab_random_edits)

ptxlab_add_suite(cpu_driver
  SOURCES driver/basics_test.cpp driver/graph_test.cpp driver/library_test.cpp driver/memory_test.cpp
          driver/symbols_test.cpp driver/threads_test.cpp
  LIBRARIES ptxlab_cpu Threads::Threads ${CMAKE_DL_LIBS})
# It calls every symbol through one type of pointer.
target_compile_options(test_cpu_driver PRIVATE $<$<BOOL:${PTXLAB_SANITIZE}>:-fno-sanitize=function>)
# It undefines the macros by which cuda.h renames functions.
set_source_files_properties(driver/symbols_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(test_cpu_driver PRIVATE ${PROJECT_BINARY_DIR}/runtime/cpu/generated)
target_compile_definitions(test_cpu_driver PRIVATE PTXLAB_CUDA_ROOT="${PTXLAB_CUDA_ROOT}")

find_library(PTXLAB_MPFR mpfr)
if(PTXLAB_MPFR)
  ptxlab_add_execution_suite(cpu_arithmetic
    SOURCES isa/atomic_test.cpp isa/compare_test.cpp isa/convert_test.cpp isa/float_test.cpp isa/forms.cpp
            isa/integer_test.cpp isa/matrix_test.cpp isa/oracle.cpp
    LIBRARIES ${PTXLAB_MPFR})
  add_test(NAME cpu_arithmetic_exhaustive COMMAND test_cpu_arithmetic)
  set_tests_properties(cpu_arithmetic_exhaustive PROPERTIES LABELS slow
                       ENVIRONMENT "PTXLAB_ENGINE=interpreter;PTXLAB_SLOW_TESTS=1")
else()
  message(STATUS "MPFR is missing (libmpfr-dev), so arithmetic will not be tested")
endif()

ptxlab_add_execution_suite(cpu_libraries SOURCES library/library_test.cpp texture_test.cpp LIBRARIES ptxlab_cpu)
ptxlab_embed(test_cpu_libraries library_kernels.hpp NAMESPACE ptxlab::test::library
  FILES library/cub.cu library/groups.cu library/numbers.cu library/wmma.cu)

ptxlab_add_suite(cpu_coverage SOURCES coverage_test.cpp
  LIBRARIES ptxlab_cpu_core ptxlab_cpu_test_support ptxlab_ptx_test_support)
add_test(NAME cpu_registers COMMAND test_cpu_coverage -tc=*registers*)
set_tests_properties(cpu_registers PROPERTIES LABELS slow ENVIRONMENT PTXLAB_SLOW_TESTS=1)
if(TARGET ptxlab_codegen)
  ptxlab_add_suite(cpu_tiers SOURCES random_kernel.cpp specialised_test.cpp tiers_test.cpp
    LIBRARIES ptxlab_cpu_test_support)
  ptxlab_add_suite(cpu_codegen SOURCES codegen_test.cpp LIBRARIES ptxlab_cpu_core ptxlab_ptx_test_support)
  target_compile_definitions(test_cpu_codegen PRIVATE PTXLAB_CODEGEN="$<TARGET_FILE:ptxlab_codegen>")
  set_tests_properties(cpu_codegen PROPERTIES LABELS slow)
  foreach(isa avx512 avx2)
    add_test(NAME cpu_tiers_many_${isa} COMMAND test_cpu_tiers -tc=random*,each*,the?special*,*NaNs*)
    set_tests_properties(cpu_tiers_many_${isa} PROPERTIES LABELS slow
      ENVIRONMENT "PTXLAB_VECTOR_ISA=${isa};PTXLAB_TEST_SEED=100;PTXLAB_TEST_KERNELS=600;PTXLAB_SLOW_TESTS=1")
  endforeach()
endif()
