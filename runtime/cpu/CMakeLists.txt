# The engine: everything but the code generator and the C interface.
ptxlab_part(engine USES events image analysis
  SOURCES
    host/pool.cpp host/queue.cpp
    memory/device_memory.cpp memory/tensor_map.cpp
    program/formats.cpp program/liveness.cpp program/loaded_module.cpp program/polling.cpp
    program/slots.cpp
    texture/filter.cpp texture/image.cpp texture/objects.cpp texture/sampler.cpp
    state/bulk_copy.cpp state/call_stack.cpp state/events.cpp state/modelled_clock.cpp
    state/output.cpp state/warp.cpp
    isa/async_copy.cpp isa/atomic.cpp isa/builtins.cpp isa/call_parameters.cpp isa/dispatch.cpp
    isa/fusion.cpp isa/image_access.cpp isa/lowering.cpp isa/matrix_memory.cpp isa/mbarrier.cpp isa/operands.cpp
    isa/printf.cpp isa/surface.cpp isa/system.cpp isa/texture.cpp isa/video.cpp
    isa/bulk_copy.cpp isa/tensor_map.cpp isa/transfer.cpp
    decode/builder.cpp decode/call_graph.cpp decode/decode.cpp
    tier/compiler.cpp tier/specialisation.cpp tier/tiering.cpp
    scheduler/barriers.cpp scheduler/block_runner.cpp scheduler/compiled_block.cpp
    scheduler/deadlock.cpp scheduler/interpreter.cpp scheduler/progress.cpp
    scheduler/rendezvous.cpp scheduler/run_grid.cpp scheduler/tallies.cpp scheduler/thread_block.cpp)

# The handlers that loop over lanes.
ptxlab_part(handlers USES engine
  SOURCES
    isa/approximate.cpp isa/bits.cpp isa/carry.cpp isa/compare.cpp isa/convert.cpp isa/float.cpp
    isa/fragments.cpp isa/half.cpp isa/warpgroup.cpp
    isa/integer.cpp isa/matrix.cpp isa/memory.cpp isa/move.cpp isa/special.cpp isa/warp.cpp
    isa/tensor_core.cpp state/access.cpp)
# These let those loops vectorise. None changes a result.
target_compile_options(ptxlab_handlers_part PRIVATE -fno-math-errno -fno-trapping-math
  $<$<AND:$<CONFIG:Release>,$<NOT:$<BOOL:${PTXLAB_SANITIZE}>>>:-O3>)

add_library(ptxlab_cpu_core STATIC $<TARGET_OBJECTS:ptxlab_engine_part> $<TARGET_OBJECTS:ptxlab_handlers_part>)
target_link_libraries(ptxlab_cpu_core PUBLIC ptxlab_ptx ptxlab_cuda_headers fmt::fmt Threads::Threads
                      ${CMAKE_DL_LIBS})
# Kernels read memory as any type, and a separate multiply and add must stay separate.
foreach(target ptxlab_engine_part ptxlab_cpu_core)
  target_compile_options(${target} PUBLIC -fno-strict-aliasing -ffp-contract=off)
endforeach()

file(STRINGS ${PTXLAB_CUDA_INCLUDE_DIR}/cuda.h error_names REGEX "^ *CUDA_(SUCCESS|ERROR_[A-Z0-9_]+) *= *[0-9]+")
list(TRANSFORM error_names REPLACE "^ *([A-Z0-9_]+) *= *([0-9]+).*" "{\\2, \"\\1\"},")
list(JOIN error_names "\n" error_names)
file(GENERATE OUTPUT generated/error_names.inc CONTENT "${error_names}\n")

include(DriverSymbols)
ptxlab_driver_symbols(generated/driver_symbols.inc)

ptxlab_part(entries USES engine
  SOURCES
    driver/entries/array.cpp driver/entries/capture.cpp driver/entries/context.cpp
    driver/entries/copy.cpp driver/entries/device.cpp driver/entries/errors.cpp
    driver/entries/event.cpp driver/entries/fill.cpp driver/entries/function.cpp
    driver/entries/graph.cpp driver/entries/graph_launch.cpp driver/entries/graph_nodes.cpp
    driver/entries/launch.cpp driver/entries/library.cpp driver/entries/link.cpp
    driver/entries/managed.cpp driver/entries/memory.cpp driver/entries/module.cpp
    driver/entries/older_names.cpp driver/entries/ordered_memory.cpp driver/entries/pointer.cpp
    driver/entries/stream.cpp driver/entries/stream_values.cpp driver/entries/texture.cpp
    driver/entries/tensor_map.cpp)
# These only check arguments and pass them on.
target_compile_options(ptxlab_entries_part PRIVATE -O1)

add_library(ptxlab_cpu SHARED
    driver/agent.cpp driver/allocation_notes.cpp driver/api.cpp driver/attributes.cpp
    driver/capture.cpp driver/cluster.cpp driver/context.cpp driver/device.cpp driver/device_runtime.cpp
    driver/event.cpp driver/exports.cpp driver/function.cpp driver/graph.cpp driver/instruments.cpp
    driver/jit_options.cpp driver/kernel_call.cpp driver/library.cpp driver/loader.cpp
    driver/module.cpp driver/node_parameters.cpp driver/operation.cpp driver/ordered_memory.cpp
    driver/registers.cpp driver/stream_values.cpp driver/transfer.cpp driver/work_order.cpp)
ptxlab_unite(ptxlab_cpu)
target_sources(ptxlab_cpu PRIVATE $<TARGET_OBJECTS:ptxlab_entries_part>)
foreach(target ptxlab_entries_part ptxlab_cpu)
  # This makes the toolkit's header declare the types of earlier ABIs too.
  target_compile_definitions(${target} PRIVATE __CUDA_API_VERSION_INTERNAL __CUDA_API_VERSION_INTERNAL_ODR)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
endforeach()
set_source_files_properties(driver/exports.cpp PROPERTIES COMPILE_OPTIONS -O1)
target_link_libraries(ptxlab_cpu PRIVATE ptxlab_cpu_core INTERFACE ptxlab_cuda_headers)
# Its threads outlive a dlclose, and its own calls must not reach a real driver in the process.
target_link_options(ptxlab_cpu PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete LINKER:-Bsymbolic)
set_target_properties(ptxlab_cpu PROPERTIES
  SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${PTXLAB_PRIVATE_DIR}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
foreach(link libcuda.so.1 libcuda.so)
  add_custom_command(TARGET ptxlab_cpu POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E create_symlink $<TARGET_FILE_NAME:ptxlab_cpu> $<TARGET_FILE_DIR:ptxlab_cpu>/${link})
endforeach()

# The compiled tier needs LLVM 19 and an x86-64 host. Without them, the interpreter runs everything.
option(PTXLAB_COMPILED_TIER "Build the CPU device's compiled tier, if LLVM 19 is there" ON)
find_program(PTXLAB_LLVM_CONFIG NAMES llvm-config-19 llvm-config HINTS /usr/lib/llvm-19/bin)
if(PTXLAB_COMPILED_TIER AND PTXLAB_LLVM_CONFIG AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  execute_process(COMMAND ${PTXLAB_LLVM_CONFIG} --version --includedir OUTPUT_VARIABLE llvm)
  string(REPLACE "\n" ";" llvm "${llvm}")
  list(POP_FRONT llvm llvm_version PTXLAB_LLVM_INCLUDE_DIR)
  # The shared libLLVM takes longer to load than a kernel does to compile. Its static parts also
  # keep this LLVM apart from any other in the process.
  execute_process(COMMAND ${PTXLAB_LLVM_CONFIG} --link-static --libfiles native orcjit scalaropts instcombine
                  OUTPUT_VARIABLE PTXLAB_LLVM_LIBRARIES ERROR_QUIET)
  separate_arguments(PTXLAB_LLVM_LIBRARIES UNIX_COMMAND "${PTXLAB_LLVM_LIBRARIES}")
  find_library(PTXLAB_ZLIB z)
  find_library(PTXLAB_ZSTD zstd)
  if(llvm_version MATCHES "^19\\." AND PTXLAB_LLVM_LIBRARIES AND PTXLAB_ZLIB AND PTXLAB_ZSTD)
    add_subdirectory(codegen)
  endif()
endif()
if(NOT TARGET ptxlab_codegen)
  message(STATUS "Building the CPU device without its compiled tier")
endif()
