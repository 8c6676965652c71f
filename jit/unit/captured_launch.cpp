#include "jit/unit/captured_launch.hpp"

#include "jit/cache/record.hpp"
#include "jit/unit/parameters.hpp"
#include "ptx/support/fail.hpp"
#include "ptx/support/strings.hpp"
#include "runtime/harness/prepared_launch.hpp"

namespace ptxlab::jit {

LaunchSpec with_captured_shape(const LaunchSpec& changes) {
  if (!changes.arguments.empty())
    fail(ErrorKind::usage, "--arg cannot be used with a capture, which has its own arguments");
  const LaunchConfig config = capture::load(changes.capture)->config;
  const auto words = [](const Dim3& size) {
    return fmt::format("{},{},{}", size.x, size.y, size.z);
  };
  return overlay({.grid = words(config.grid),
                  .block = words(config.block),
                  .shared = std::to_string(config.shared_bytes),
                  .cooperative = config.cooperative,
                  .cluster = config.cluster.volume() > 1 ? words(config.cluster) : ""},
                 changes);
}

const GpuModel* captured_model(const std::string& path) {
  if (path.empty()) return nullptr;
  const std::string name = capture::load(path)->gpu;
  return concerning(path, [&] { return &gpu_model(name); });
}

std::string digest_of_capture(const std::string& path) {
  const auto captured = capture::load(path);
  const LaunchSpec shape = with_captured_shape({.capture = path});
  std::string all = pack(shape.grid, shape.block, shape.cluster, shape.shared, captured->arguments);
  for (const capture::Region& region : captured->regions) all += digest(region.before);
  return digest(all);
}

void add_declared_types(LaunchSpec& spec, const Source& source, const ptx::Signature& kernel) {
  const auto captured = capture::load(spec.capture);
  capture::check_parameters(*captured, kernel);
  for (const auto& [number, place] : capture::buffers_of(*captured)) {
    if (place.member || number >= kernel.parameters.size()) continue;
    const std::optional<ElementType> type = pointee_type(source, kernel, number);
    if (!type || place.bytes % size_of(*type) != 0) continue;
    spec.buffer_types.insert(spec.buffer_types.begin(),
                             fmt::format("{}={}", number, to_string(*type)));
  }
}

HostArray captured_result(const Job& job, const BufferResult& buffer) {
  const DeviceArray& array = *job.prepared().arrays.at(buffer.parameter);
  if (!array.restored->capture().has_results)
    fail(ErrorKind::usage, "the captured launch failed, so there are no results to expect");
  return {buffer.array.type, buffer.array.shape,
          array.restored->result_of(array.captured, buffer.array.bytes)};
}

std::vector<std::string> compare_with_capture(const Job& job,
                                              const std::vector<BufferResult>& buffers) {
  constexpr std::size_t most_notes = 8;
  const capture::Restored& restored = *job.prepared().restored;
  const std::vector<capture::Region>& regions = restored.capture().regions;
  const std::string origin = "the launch that was captured on the " + restored.capture().device;
  if (!restored.capture().has_results) return {fmt::format("note: {} failed there", origin)};
  std::vector<std::string> notes;
  for (const BufferResult& buffer : buffers) {
    const HostArray expected = captured_result(job, buffer);
    if (std::memcmp(expected.bytes.data(), buffer.array.bytes.data(), expected.bytes.size()) == 0)
      continue;
    const Comparison found = compare(buffer.array, expected, {0, 0});
    notes.push_back(
        found.mismatches == 0
            ? fmt::format("note: buffer {} differs from {}, but only in the bits of NaNs or zeros",
                          buffer.parameter, origin)
            : fmt::format("note: buffer {} differs from {} in {} of {}, as {}, by {:.3g} at most",
                          buffer.parameter, origin, with_commas(found.mismatches),
                          count_of(expected.size(), "element"), to_string(expected.type),
                          found.max_error));
  }
  for (std::uint32_t i = 0; i < regions.size(); ++i) {
    if (regions[i].variable.empty() || restored.has_result(i)) continue;
    notes.push_back(fmt::format("note: the variable {} differs from {}",
                                ir::demangle(regions[i].variable), origin));
  }
  if (notes.empty()) return {fmt::format("note: the results are those of {}, bit for bit", origin)};
  if (const std::size_t all = notes.size(); all > most_notes + 1) {
    notes.resize(most_notes);
    notes.push_back(fmt::format("note: {} more differ too", all - most_notes));
  }
  return notes;
}

}  // namespace ptxlab::jit
