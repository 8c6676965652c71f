#include "runtime/harness/capture/capture.hpp"

#include <zstd.h>

#include "runtime/harness/capture/element_types.hpp"
#include "tests/fuzz/targets.hpp"

namespace ptxlab::fuzz {
namespace {

/// Checksums would stop nearly every mutation. So any input that is not a capture's file is taken
/// for the parts of one, with a form feed after each.
std::string as_capture_file(std::string_view input) {
  if (input.starts_with(ptxlab::capture::magic)) return std::string(input);
  std::string file = std::string(ptxlab::capture::magic) + std::string("\1\0\0\0\0\0\0\0", 8);
  for (std::size_t end = 0; (end = input.find('\f')) != std::string_view::npos;
       input.remove_prefix(end + 1)) {
    std::string frame(ZSTD_compressBound(end), '\0');
    frame.resize(ZSTD_compress(frame.data(), frame.size(), input.data(), end, 1));
    file += frame;
  }
  return file;
}

}  // namespace

void capture(std::string_view input) {
  using namespace ptxlab::capture;
  constexpr std::uint64_t most_bytes = 16 << 20;
  const auto read = std::make_shared<const Capture>(decode(as_capture_file(input), most_bytes));
  const std::string written = encode(*read);
  require(encode(decode(written, 2 * most_bytes)) == written, "a capture reads back as written");

  const auto buffers = buffers_of(*read);
  for (const auto& [number, type] : element_types(*read, buffers, {}))
    require(buffers.at(number).bytes % size_of(type) == 0, "elements fill their buffer");
  static const Module& module = *new Module(
      Context(Device("cpu")), ".version 7.0\n.target sm_80\n.address_size 64\n.global .u64 v;\n");
  const Restored restored(read, module);
  require(restored.arguments().size() == read->arguments.size(), "each argument has a value");
  for (std::uint32_t i = 0; i < read->regions.size(); ++i) std::ignore = restored.has_result(i);
}

}  // namespace ptxlab::fuzz
