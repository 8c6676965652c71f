#include "runtime/cpu/state/output.hpp"

namespace ptxlab::cpu {

void KernelOutput::append(std::uint64_t block, std::string_view text) {
  const std::lock_guard lock(mutex_);
  if (dropped_ != 0 || kept_ + text.size() > limit) {
    dropped_ += text.size();
    return;
  }
  kept_ += text.size();
  by_block_[block] += text;
}

std::string KernelOutput::take() {
  std::string all;
  for (const auto& [block, text] : by_block_) all += text;
  by_block_.clear();
  if (dropped_ != 0) {
    all += "\nptxlab: the kernel printed " + std::to_string(dropped_) +
           " more bytes than a launch keeps\n";
  }
  kept_ = dropped_ = 0;
  return all;
}

}  // namespace ptxlab::cpu
