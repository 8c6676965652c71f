// Names a program's modules, and saves them for `--dump-ptx`.
#pragma once

#include <fmt/core.h>

#include <filesystem>

#include "ptx/support/files.hpp"
#include "ptx/support/strings.hpp"
#include "ptxlab/jit/source.hpp"
#include "runtime/wrapper/kernel_names.hpp"

namespace ptxlab::jit {

/// "003-saxpy.ptx": the order of loading, and a hint of what is in it. If `folder` is set, the
/// module is saved there, and this is its path.
inline std::string save_module(const Source& module, std::size_t number, const std::string& kernel,
                               const std::string& folder) {
  const std::string hint(leading_name(bare_name(kernel)).substr(0, 48));
  std::string name = fmt::format("{:03}-{}.{}", number, hint.empty() ? "module" : hint,
                                 module.language == Language::ptx ? "ptx" : "cubin");
  if (folder.empty()) return name;
  name = std::filesystem::path(folder) / name;
  write_file(name, {module.text});
  return name;
}

}  // namespace ptxlab::jit
