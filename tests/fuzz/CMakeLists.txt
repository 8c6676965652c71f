add_library(ptxlab_fuzz_targets STATIC capture.cpp edit.cpp module.cpp parsers.cpp)
ptxlab_unite(ptxlab_fuzz_targets)
target_compile_definitions(ptxlab_fuzz_targets PRIVATE PTXLAB_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(ptxlab_fuzz_targets PUBLIC ptxlab_jit ptxlab_random_edits fmt::fmt
                      nlohmann_json::nlohmann_json)
target_compile_options(ptxlab_fuzz_targets PRIVATE -O1)
ptxlab_add_suite(fuzz_replay SOURCES replay_test.cpp LIBRARIES ptxlab_fuzz_targets)

# Any build can compile the entry, which gives the linter its flags. Only one can link it.
foreach(name ptx edit image npy arguments tool_output costs module capture)
  if(PTXLAB_SANITIZE STREQUAL address)
    add_executable(fuzz_${name} entry.cpp)
    target_link_libraries(fuzz_${name} PRIVATE ptxlab_fuzz_targets)
    # clang would link the C++ library ahead of the sanitizer, which must come first.
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer -nostdlib++)
    target_link_libraries(fuzz_${name} PRIVATE stdc++)
    set_target_properties(fuzz_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  elseif(name STREQUAL ptx)
    add_library(fuzz_${name} OBJECT EXCLUDE_FROM_ALL entry.cpp)
    target_link_libraries(fuzz_${name} PRIVATE ptxlab_fuzz_targets)
  else()
    continue()
  endif()
  if(name MATCHES "ptx|edit|module")
    target_sources(fuzz_${name} PRIVATE ptx_mutator.cpp)
  endif()
  target_compile_definitions(fuzz_${name} PRIVATE FUZZ_TARGET=${name})
endforeach()

if(PTXLAB_SANITIZE STREQUAL address)
  foreach(part support ir syntax edit image gpu analysis engine handlers wrapper harness instruments
               model jit)
    target_compile_options(ptxlab_${part}_part PRIVATE -fsanitize=fuzzer-no-link)
  endforeach()
  # Following each comparison of a kernel's lanes would cost much, and guide nothing.
  foreach(part engine handlers)
    target_compile_options(ptxlab_${part}_part PRIVATE -fno-sanitize-coverage=trace-cmp)
  endforeach()
endif()
