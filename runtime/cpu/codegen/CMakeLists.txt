add_library(ptxlab_codegen MODULE
  algebra.cpp
  arguments.cpp
  assembly.cpp
  atomics.cpp
  backend.cpp
  bounds.cpp
  caching.cpp
  counting.cpp
  facts.cpp
  float.cpp
  frame.cpp
  function.cpp
  grid.cpp
  handlers.cpp
  hoisting.cpp
  integer.cpp
  interleave.cpp
  ir.cpp
  jam.cpp
  lane_value.cpp
  memory.cpp
  quadratic.cpp
  real.cpp
  registers.cpp
  roots.cpp
  transfers.cpp
  waiting.cpp
  warp.cpp
  warp_loops.cpp
  warp_state.cpp)
ptxlab_unite(ptxlab_codegen)
target_include_directories(ptxlab_codegen SYSTEM PRIVATE ${PTXLAB_LLVM_INCLUDE_DIR})
target_link_libraries(ptxlab_codegen PRIVATE ptxlab_ptx ptxlab_cuda_headers ${PTXLAB_LLVM_LIBRARIES}
                      ${PTXLAB_ZLIB} ${PTXLAB_ZSTD})
# Its time goes into LLVM, so optimising it harder would only slow the build.
target_compile_options(ptxlab_codegen PRIVATE -O1)
# LLVM's headers would poison memory that its libraries, built without that sanitizer, go on to use.
target_compile_options(ptxlab_codegen PRIVATE $<$<BOOL:${PTXLAB_SANITIZE}>:-fno-sanitize=address>)
target_link_options(ptxlab_codegen PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,defs LINKER:--gc-sections
                    LINKER:--as-needed LINKER:-z,nodelete LINKER:--wrap=__cxa_atexit)
set_target_properties(ptxlab_codegen PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PTXLAB_PRIVATE_DIR})
add_dependencies(ptxlab_cpu ptxlab_codegen)
