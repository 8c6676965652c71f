#include "ptx/support/installation.hpp"

#include <dlfcn.h>
#include <link.h>

#include <filesystem>
#include <vector>

#include "ptx/support/fail.hpp"
#include "ptx/support/strings.hpp"

namespace ptxlab {
namespace {

namespace fs = std::filesystem;

/// The program or shared library that this code is linked into.
link_map* own_object() {
  Dl_info ignored{};
  void* object = nullptr;
  dladdr1(reinterpret_cast<void*>(&own_object), &ignored, &object, RTLD_DL_LINKMAP);
  return static_cast<link_map*>(object);
}

/// Where the loader would look for the object's libraries. That includes its run path, to which
/// the CMake target adds the folder above the private one. With the private one itself there, the
/// CPU device would hide NVIDIA's driver.
std::vector<fs::path> library_folders(link_map* object) {
  Dl_serinfo size{};
  if (object == nullptr || dlinfo(object, RTLD_DI_SERINFOSIZE, &size) != 0) return {};
  std::vector<Dl_serinfo> storage(size.dls_size / sizeof size + 1, size);
  Dl_serinfo* const search = storage.data();
  if (dlinfo(object, RTLD_DI_SERINFO, search) != 0) return {};
  const Dl_serpath* const first = search->dls_serpath;
  std::vector<fs::path> folders(search->dls_cnt);
  for (std::size_t i = 0; i < folders.size(); ++i) folders[i] = first[i].dls_name;
  return folders;
}

std::vector<std::string> candidates() {
  link_map* const object = own_object();
  const bool is_program = object == nullptr || *object->l_name == '\0';
  std::error_code error;
  const fs::path here =
      fs::canonical(is_program ? "/proc/self/exe" : object->l_name, error).parent_path();
  std::vector<std::string> folders;
  if (!error) folders = {here, here.parent_path() / "lib/ptxlab"};
  for (const fs::path& folder : library_folders(object)) folders.push_back(folder / "ptxlab");
  return folders;
}

/// The first that has the CPU device, so that the files of two releases are never mixed.
fs::path private_folder() {
  for (const fs::path folder : candidates()) {
    std::error_code error;
    if (fs::exists(folder / cpu_device_file, error)) return fs::canonical(folder, error);
  }
  return {};
}

}  // namespace

std::string find_private_file(std::string_view name) {
  const fs::path folder = private_folder();
  std::error_code error;
  return !folder.empty() && fs::exists(folder / name, error) ? folder / name : fs::path();
}

std::string private_file(std::string_view name) {
  if (std::string path = find_private_file(name); !path.empty()) return path;
  if (const fs::path folder = private_folder(); !folder.empty()) {
    fail(ErrorKind::usage, "{} is missing; build or install ptxlab again",
         (folder / name).native());
  }
  fail(ErrorKind::usage, "ptxlab's own libraries were not found; {} is in none of {}",
       cpu_device_file, join(candidates(), ", "));
}

std::vector<fs::path> toolkit_roots() {
  // In the Python package the private folder is `ptxlab/lib/ptxlab`, beside NVIDIA's packages.
  const fs::path wheels = find_private_file("../../../nvidia/cu13");
  std::vector<fs::path> roots = {environment("CUDA_HOME"), wheels.lexically_normal(),
                                 PTXLAB_BUILD_TOOLKIT,     find_private_file("cuda"),
                                 environment("CUDA_PATH"), "/usr/local/cuda"};
  std::erase(roots, fs::path());
  return roots;
}

bool is_system_header(std::string_view path) {
  const auto has = [&](std::string_view part) { return contains(path, part); };
  return has("__nv_") || has("/cccl/") || path.starts_with("/usr/include/") ||
         (has("/include/") &&
          (has("/cuda/") || has("/cuda-") || has("/nvidia/") || has("/targets/")));
}

std::optional<ToolkitLibrary> find_toolkit_library(std::string_view soname) {
  for (const fs::path& root : toolkit_roots()) {
    for (const char* folder :
         {"lib64", "lib", "lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu", "extras/CUPTI/lib64"}) {
      if (std::error_code error; fs::exists(root / folder / soname, error)) {
        return {{root / folder / soname, fs::absolute(root / "include").lexically_normal()}};
      }
    }
  }
  return std::nullopt;
}

}  // namespace ptxlab
