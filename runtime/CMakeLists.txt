add_library(ptxlab_events_part INTERFACE)
target_link_libraries(ptxlab_events_part INTERFACE ptxlab_ir_part ptxlab_cuda_headers)

add_subdirectory(cpu)
add_subdirectory(cudart)

ptxlab_part(wrapper USES events image gpu
  SOURCES
    wrapper/buffer.cpp wrapper/context.cpp wrapper/cpu_device.cpp wrapper/device.cpp
    wrapper/device_choice.cpp wrapper/driver.cpp wrapper/driver_error.cpp wrapper/element_type.cpp
    wrapper/graph.cpp wrapper/interception.cpp wrapper/kernel.cpp wrapper/kernel_names.cpp wrapper/module.cpp
    wrapper/stream.cpp wrapper/tensor_map.cpp wrapper/texture.cpp)
target_include_directories(ptxlab_wrapper_part PUBLIC include)

ptxlab_part(harness USES wrapper analysis
  SOURCES
    harness/timer/cupti.cpp harness/timer/gpu_lock.cpp harness/timer/pc_sampling.cpp harness/timer/sampler.cpp
    harness/timer/statistics.cpp harness/timer/throttling.cpp harness/timer/timer.cpp
    harness/capture/element_types.cpp harness/capture/file.cpp harness/capture/padding.cpp
    harness/capture/restored.cpp harness/capture/snapshot.cpp
    harness/arguments.cpp harness/device_compare.cpp harness/expression.cpp harness/host_array.cpp
    harness/job.cpp harness/launch_spec.cpp harness/npy.cpp harness/number.cpp
    harness/operations.cpp harness/output_capture.cpp harness/prepared_launch.cpp
    harness/replay.cpp harness/struct_value.cpp)
target_link_libraries(ptxlab_harness_part PRIVATE nlohmann_json::nlohmann_json)
ptxlab_embed(ptxlab_harness_part timer_files.hpp NAMESPACE ptxlab::timer FILES harness/timer/helpers.ptx)
ptxlab_embed(ptxlab_harness_part harness_files.hpp NAMESPACE ptxlab::harness FILES harness/compare.ptx)

ptxlab_part(instruments USES harness probes
  SOURCES
    instruments/attachment.cpp instruments/observed_module.cpp instruments/trace/tracer.cpp
    instruments/traced_launch.cpp instruments/transfer_text.cpp
    instruments/gpu/checked_launch.cpp instruments/gpu/counted_launch.cpp
    instruments/gpu/probed_kernel.cpp instruments/gpu/prober.cpp instruments/gpu/probing.cpp
    instruments/gpu/stepped_launch.cpp instruments/gpu/timed_launch.cpp
    instruments/recording/footprints.cpp instruments/recording/layout.cpp
    instruments/recording/recorder.cpp
    instruments/profile/counters.cpp instruments/totals.cpp
    instruments/profile/profile_report.cpp instruments/profile/profiler.cpp
    instruments/check/accumulators.cpp instruments/check/async_order.cpp
    instruments/check/transfer_check.cpp instruments/check/barrier_skips.cpp instruments/check/bounds_check.cpp
    instruments/check/checker.cpp instruments/check/inlined_kernel.cpp
    instruments/check/convergence.cpp instruments/check/findings.cpp instruments/check/intent.cpp
    instruments/check/knowledge.cpp instruments/check/launch_check.cpp
    instruments/check/ordering.cpp instruments/check/provenance.cpp
    instruments/check/provenance_plan.cpp instruments/check/race_check.cpp
    instruments/check/races.cpp instruments/check/regions.cpp instruments/check/shadow.cpp
    instruments/check/fixed_tags.cpp instruments/check/global_screen.cpp
    instruments/check/lane_addresses.cpp instruments/check/screening.cpp
    instruments/check/shared_screen.cpp instruments/check/stamps.cpp instruments/check/trial.cpp
    instruments/check/worker_check.cpp)

ptxlab_part(model USES instruments
  SOURCES
    model/alignment.cpp model/anchors.cpp model/estimate.cpp model/grid.cpp model/launch_model.cpp
    model/machine_totals.cpp model/memory_system.cpp model/reasons.cpp model/regions.cpp
    model/sass_graph.cpp model/sass_ops.cpp model/sass_program.cpp model/schedule.cpp model/sm.cpp
    model/sm_memory.cpp model/stream_recorder.cpp model/surroundings.cpp model/timeline.cpp
    model/timing.cpp)

ptxlab_library(runtime wrapper harness instruments model)
target_link_libraries(ptxlab_runtime PUBLIC ptxlab_ptx ptxlab_cuda_headers)
# The CPU device is loaded at run time, so nothing else would have it built.
add_dependencies(ptxlab_runtime ptxlab_cpu)
