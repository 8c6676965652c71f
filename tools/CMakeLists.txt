ptxlab_part(exec USES jit
  SOURCES
    exec/captures.cpp exec/collector.cpp exec/environment.cpp exec/execution.cpp exec/footprint.cpp
    exec/gpu_collector.cpp exec/listener.cpp exec/process_tree.cpp exec/trim.cpp exec/gpu_code.cpp)

# Compiles beside a program that is already compiling, and runs a sweep's variants.
add_executable(ptxlab_worker worker/main.cpp)
target_link_libraries(ptxlab_worker PRIVATE ptxlab_jit fmt::fmt Threads::Threads)
set_target_properties(ptxlab_worker PROPERTIES
  OUTPUT_NAME ptxlab-worker RUNTIME_OUTPUT_DIRECTORY ${PTXLAB_PRIVATE_DIR})

# The CPU device, or NVIDIA's driver, loads this into the programs that an Execution runs.
add_library(ptxlab_agent MODULE
    exec/agent.cpp exec/agent_link.cpp exec/callers.cpp exec/capturer.cpp exec/gpu_agent.cpp
    exec/gpu_capture.cpp exec/gpu_functions.cpp)
ptxlab_unite(ptxlab_agent)
target_link_libraries(ptxlab_agent PRIVATE ptxlab_jit fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(ptxlab_agent PRIVATE LINKER:--exclude-libs,ALL LINKER:-Bsymbolic LINKER:-z,nodelete)

# These two have those programs compile with line information.
add_library(ptxlab_line_info MODULE exec/line_info.cpp)
target_compile_options(ptxlab_line_info PRIVATE -U_GLIBCXX_ASSERTIONS
  -fno-builtin -fno-exceptions -fno-sanitize=all -fno-stack-protector)
target_link_options(ptxlab_line_info PRIVATE -nostdlib -fno-sanitize=all LINKER:--no-undefined)
configure_file(exec/python/sitecustomize.py ${PTXLAB_PRIVATE_DIR}/python/sitecustomize.py COPYONLY)

add_dependencies(ptxlab_agent ptxlab_line_info)
set_target_properties(ptxlab_agent ptxlab_line_info PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PTXLAB_PRIVATE_DIR})

ptxlab_part(render USES exec
  SOURCES
    render/answers.cpp render/changes.cpp render/folds.cpp render/kernel_table.cpp render/source_text.cpp
    render/bench.cpp render/cache_text.cpp render/calculators.cpp render/diff_text.cpp
    render/explanations.cpp render/exec_gpu_text.cpp render/exec_json.cpp render/exec_report.cpp render/exec_text.cpp render/finding_text.cpp
    render/html.cpp render/instruments_json.cpp render/instruments_text.cpp render/lane_text.cpp
    render/launch_text.cpp render/listing_json.cpp render/listing_text.cpp render/machine.cpp
    render/measured_json.cpp render/measured_text.cpp render/trace_diff.cpp render/trace_diff_report.cpp
    render/model_json.cpp render/model_text.cpp render/occupancy_text.cpp render/phrases.cpp
    render/profile_text.cpp render/results_json.cpp render/sheet_text.cpp render/summary_text.cpp
    render/sweep_html.cpp render/sweep_table.cpp render/sweep_text.cpp render/text.cpp)
target_include_directories(ptxlab_render_part PUBLIC include)
target_link_libraries(ptxlab_render_part PRIVATE nlohmann_json::nlohmann_json)
ptxlab_embed(ptxlab_render_part page_files.hpp NAMESPACE ptxlab::render::page
  FILES render/page/page.html render/page/page.css render/page/curves.js render/page/dom.js
        render/page/graph.js render/page/kernels.js render/page/lanes.js render/page/listing.js render/page/main.js
        render/page/panel.js render/page/sheet.css render/page/sheet.html render/page/trace.js
        render/page/charts.js render/page/measured.js render/page/model.js render/page/sheet.js
        render/page/forms.css render/page/forms.js render/page/exec.css render/page/exec.js render/page/shell.html)
ptxlab_embed(ptxlab_render_part sweep_files.hpp NAMESPACE ptxlab::render::page FILES render/page/sweep.css)

ptxlab_library(render render)
target_link_libraries(ptxlab_render PUBLIC ptxlab_jit)

add_executable(ptxlab_tool
    cli/completions.cpp cli/console.cpp cli/fault_search.cpp cli/launch_progress.cpp cli/listing_flags.cpp
    cli/man_page.cpp cli/parser.cpp cli/progress.cpp cli/run_flags.cpp cli/sheet_flags.cpp
    cli/signal_relay.cpp cli/unit_flags.cpp
    cli/commands/annotate.cpp cli/commands/bench.cpp cli/commands/cache.cpp cli/commands/check.cpp
    cli/commands/devices.cpp cli/commands/diff.cpp cli/commands/exec.cpp cli/commands/generate.cpp
    cli/commands/lab.cpp cli/commands/measure.cpp cli/commands/main.cpp cli/commands/model.cpp cli/commands/occupancy.cpp
    cli/commands/profile.cpp cli/commands/ptx.cpp cli/commands/run.cpp cli/commands/sweep.cpp
    cli/commands/trace.cpp)
ptxlab_unite(ptxlab_tool)
set_target_properties(ptxlab_tool PROPERTIES OUTPUT_NAME ptxlab)
target_link_libraries(ptxlab_tool PRIVATE ptxlab_render ptxlab_labs fmt::fmt CLI11::CLI11 Threads::Threads)
add_dependencies(ptxlab_tool ptxlab_private)
target_compile_definitions(ptxlab_tool PRIVATE PTXLAB_VERSION="${PROJECT_VERSION}")
# Reading flags takes no time at any level, and optimising it would double the first build's.
target_compile_options(ptxlab_tool PRIVATE -O0)
