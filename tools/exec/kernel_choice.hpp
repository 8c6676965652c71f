// Which of a program's kernels `-k` means.
#pragma once

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "runtime/wrapper/kernel_names.hpp"

namespace ptxlab::jit {

/// Whether one of the names or globs fits some spelling of the kernel. With none, every kernel
/// does.
inline bool is_chosen(const std::string& kernel, const std::vector<std::string>& patterns) {
  if (patterns.empty()) return true;
  const std::string name = ir::short_name(kernel);
  const std::array spellings = {kernel,
                                ir::demangle(kernel),
                                name,
                                name.substr(0, name.find('<')),
                                bare_name(kernel),
                                ir::name_tag(kernel)};
  return std::ranges::any_of(patterns, [&](const std::string& pattern) {
    return std::ranges::any_of(spellings, [&](const std::string& spelling) {
      return pattern == spelling || fnmatch(pattern.c_str(), spelling.c_str(), 0) == 0;
    });
  });
}

}  // namespace ptxlab::jit
