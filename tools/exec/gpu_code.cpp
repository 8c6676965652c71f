#include "tools/exec/gpu_code.hpp"

#include <algorithm>

#include "ptx/image/cubin.hpp"
#include "ptx/image/elf.hpp"
#include "ptx/image/fat_binary.hpp"
#include "ptx/image/image.hpp"

namespace ptxlab::jit {

NativeCode code_for_gpu(std::string_view image, unsigned sm) {
  using ir::image::FatEntry;
  if (!ir::is_compiled(image)) return {{}, std::string(image.substr(0, image.find('\0')))};
  NativeCode code{ir::cubin_of_image(image, sm).value_or("")};
  std::vector<FatEntry> texts;
  if (image.starts_with(ir::image::fat_binary_magic)) texts = ir::image::fat_entries(image);
  std::erase_if(texts, [&](const FatEntry& entry) {
    return entry.kind != FatEntry::Kind::ptx || entry.sm > sm ||
           (entry.is_specific && entry.sm != sm);
  });
  const auto newest = std::ranges::max_element(
      texts, {}, [](const FatEntry& entry) { return std::pair(entry.sm, entry.is_specific); });
  // A cubin's own copy has lost its columns, but older PTX may have taken other #if branches.
  if (!code.cubin.empty() &&
      (newest == texts.end() || newest->sm < ir::image::architecture_of_cubin(code.cubin))) {
    try {
      code.ptx = ir::image::ptx_of_cubin(code.cubin).value_or("");
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the machine code still serves.
    }
  }
  if (code.ptx.empty() && newest != texts.end()) {
    code.ptx = unpack(*newest);
    code.ptx.resize(std::min(code.ptx.find('\0'), code.ptx.size()));
  }
  return code;
}

}  // namespace ptxlab::jit
