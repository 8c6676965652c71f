add_library(ptxlab_conformance STATIC
  cluster_cases.cpp image_cases.cpp images.cpp inputs.cpp instruction_cases.cpp kernels.cpp
  library_cases.cpp matrix_cases.cpp suite.cpp sweep_cases.cpp tensor_cases.cpp warpgroup_cases.cpp)
ptxlab_unite(ptxlab_conformance)
target_link_libraries(ptxlab_conformance PUBLIC ptxlab_test_support fmt::fmt)

add_executable(conform_gpu compare.cpp)
add_executable(fit_sfu fit_sfu.cpp)
target_compile_options(fit_sfu PRIVATE -ffp-contract=off)
add_executable(conform_api
  api/capture_cases.cpp api/driver_cases.cpp api/hopper_cases.cpp api/main.cpp
  api/runtime_cases.cpp api/trial.cpp)
ptxlab_unite(conform_api)
target_compile_options(conform_api PRIVATE -O0)
foreach(program conform_api conform_gpu fit_sfu)
  target_link_libraries(${program} PRIVATE ptxlab_conformance)
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endforeach()

ptxlab_add_suite(conformance SOURCES conformance_test.cpp 
  LIBRARIES ptxlab_conformance nlohmann_json::nlohmann_json)
add_dependencies(test_conformance conform_api fit_sfu)
if(TARGET ptxlab_codegen)
  target_compile_definitions(test_conformance PRIVATE PTXLAB_HAS_COMPILED_TIER)
  add_test(NAME conformance_slow_avx2 COMMAND test_conformance -tc=the?compiled?tier*)
  set_tests_properties(conformance_slow_avx2 PROPERTIES LABELS slow
    ENVIRONMENT "PTXLAB_SLOW_TESTS=1;PTXLAB_VECTOR_ISA=avx2")
endif()
add_test(NAME conformance_slow COMMAND test_conformance)
set_tests_properties(conformance_slow PROPERTIES LABELS slow ENVIRONMENT PTXLAB_SLOW_TESTS=1)
