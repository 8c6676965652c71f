ptxlab_part(support
  SOURCES
    support/channel.cpp support/digest.cpp support/disk_cache.cpp support/error.cpp
    support/files.cpp support/installation.cpp support/locate.cpp support/process.cpp
    support/shared_library.cpp support/strings.cpp)
target_include_directories(ptxlab_support_part PUBLIC include)
# The build's toolkit is tried at run time too. One in the build folder is found as `lib/ptxlab/cuda`.
cmake_path(IS_PREFIX PROJECT_BINARY_DIR ${PTXLAB_CUDA_ROOT} in_build)
if(SKBUILD)
  set(in_build TRUE)  # A wheel goes to other machines, and pip deletes what it built with.
endif()
target_compile_definitions(ptxlab_support_part PRIVATE
  "PTXLAB_BUILD_TOOLKIT=\"$<$<NOT:$<BOOL:${in_build}>>:${PTXLAB_CUDA_ROOT}>\"")

ptxlab_part(ir USES support
  SOURCES
    ir/cfg.cpp ir/effects.cpp ir/examples.cpp ir/forms.cpp ir/module.cpp ir/opcode_table.cpp
    ir/operands.cpp ir/vocabulary.cpp ir/warpgroup_product.cpp)

ptxlab_part(syntax USES ir
  SOURCES
    syntax/availability.cpp syntax/body.cpp syntax/constraints.cpp syntax/debug_info.cpp syntax/declarations.cpp
    syntax/diagnostic.cpp syntax/expression.cpp syntax/heading.cpp syntax/initializers.cpp
    syntax/instruction_parser.cpp syntax/lexer.cpp syntax/mnemonics.cpp syntax/operand_parser.cpp
    syntax/parser.cpp syntax/printer.cpp syntax/signature.cpp syntax/symbols.cpp syntax/verify.cpp)

ptxlab_part(edit USES syntax
  SOURCES
    edit/extract.cpp edit/link.cpp edit/register_cap.cpp
    edit/editor/body.cpp edit/editor/builder.cpp edit/editor/declarations.cpp
    edit/editor/document.cpp edit/editor/flow.cpp edit/editor/function.cpp
    edit/editor/instruction.cpp edit/editor/module.cpp edit/editor/operand.cpp
    edit/editor/print.cpp edit/editor/statements.cpp)

ptxlab_part(image USES edit
  SOURCES
    image/cubin.cpp image/elf.cpp image/fat_binary.cpp image/host_file.cpp image/image.cpp
    image/line_table.cpp image/sass.cpp image/symbols.cpp)

ptxlab_part(gpu USES ir
  SOURCES
    gpu/access_cost.cpp gpu/card.cpp gpu/cost_table.cpp gpu/gpu_model.cpp
    gpu/matrix_descriptor.cpp gpu/occupancy.cpp gpu/timing_parameters.cpp)
ptxlab_embed(ptxlab_gpu_part gpu_files.hpp NAMESPACE ptxlab::gpu_files
  FILES gpu/gpus.ini gpu/costs/h100-sxm.tsv gpu/costs/h200.tsv)

ptxlab_part(analysis USES image gpu
  SOURCES
    analysis/accesses.cpp analysis/advice.cpp analysis/affine.cpp analysis/annotate.cpp
    analysis/arithmetic_advice.cpp analysis/contraction.cpp analysis/control_advice.cpp
    analysis/counted.cpp analysis/cycles.cpp analysis/debug_types.cpp analysis/diff.cpp analysis/divergence.cpp
    analysis/equivalence.cpp analysis/formula.cpp analysis/inspect.cpp
    analysis/integer_op.cpp analysis/lanes.cpp analysis/memory_advice.cpp analysis/notes.cpp
    analysis/async_work.cpp analysis/origins.cpp analysis/roles.cpp analysis/sampler.cpp
    analysis/source_map.cpp analysis/ssa.cpp analysis/bank_fixes.cpp analysis/families.cpp
    analysis/live_registers.cpp analysis/machine_code.cpp analysis/machine_listing.cpp
    analysis/widths.cpp analysis/descriptor_bits.cpp analysis/lane_changes.cpp
    analysis/pipeline_advice.cpp analysis/product_advice.cpp analysis/trips.cpp analysis/work.cpp)

ptxlab_part(probes USES analysis
  SOURCES
    probes/bounds.cpp probes/call_sequences.cpp probes/contractions.cpp probes/counts.cpp probes/probed_module.cpp
    probes/records.cpp probes/steps.cpp probes/times.cpp probes/values.cpp)
ptxlab_embed(ptxlab_probes_part probe_files.hpp NAMESPACE ptxlab::probes::files
  FILES probes/bounds.ptx probes/counts.ptx probes/steps.ptx)

ptxlab_library(ptx support ir syntax edit image gpu analysis probes)
# Fat binaries are compressed with one of these.
find_library(PTXLAB_ZSTD zstd REQUIRED)
find_library(PTXLAB_LZ4 lz4 REQUIRED)
target_link_libraries(ptxlab_ptx PRIVATE ${PTXLAB_ZSTD} ${PTXLAB_LZ4})

# Its loops over lanes vectorise well only when they are also unrolled.
set_source_files_properties(gpu/access_cost.cpp PROPERTIES
  COMPILE_OPTIONS $<$<AND:$<CONFIG:Release>,$<NOT:$<BOOL:${PTXLAB_SANITIZE}>>>:-O3>)
