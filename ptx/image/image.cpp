#include "ptx/image/image.hpp"

#include <algorithm>
#include <cstring>
#include <tuple>

#include "ptx/image/cubin.hpp"
#include "ptx/image/elf.hpp"
#include "ptx/image/fat_binary.hpp"
#include "ptx/image/reader.hpp"

namespace ptxlab::ir {
namespace {

using image::corrupt;
using image::FatEntry;

/// What nvcc hands to the runtime, as in the toolkit's fatbinary_section.h.
struct Wrapper {
  std::uint32_t magic;
  std::uint32_t version;
  const char* fat_binary;
};
constexpr std::string_view wrapper_magic = "\xb1\x43\x62\x46";

/// Stops at the first difference, so it never reads past the end of a short string.
bool has_magic(const char* bytes, std::string_view magic) {
  return std::ranges::all_of(magic, [&](char c) { return *bytes++ == c; });
}

[[noreturn]] void refuse_machine_code(std::string_view holder, std::string_view advice) {
  throw ImageError(ImageError::Reason::machine_code_only,
                   fmt::format("{} holds machine code and no PTX, which ptxlab needs for all but "
                               "running it on a GPU of its architecture; {}",
                               holder, advice));
}

std::string ptx_of_fat_binary(std::string_view bytes, unsigned sm) {
  std::vector<FatEntry> entries = image::fat_entries(bytes);
  if (entries.empty()) corrupt("the fat binary has no entries");
  // A cubin's copy of the PTX has lost its columns and some lines, so it comes last.
  std::ranges::sort(entries, {}, [&](const FatEntry& entry) {
    return std::tuple(entry.kind != FatEntry::Kind::ptx, entry.sm > sm,
                      entry.is_specific && entry.sm != sm, entry.sm > sm ? entry.sm : sm - entry.sm,
                      entry.bytes.data());
  });
  for (const FatEntry& entry : entries) {
    if (entry.kind == FatEntry::Kind::ptx) {
      std::string text = unpack(entry);
      text.resize(std::min(text.find('\0'), text.size()));
      return text;
    }
    if (entry.kind != FatEntry::Kind::cubin) continue;
    if (auto text = image::ptx_of_cubin(unpack(entry))) return std::move(*text);
  }
  refuse_machine_code(
      "the fat binary",
      fmt::format("rebuild it with -arch=sm_{0}, or add -gencode arch=compute_{0},code=compute_{0}",
                  entries.front().sm));
}

}  // namespace

ImageError::ImageError(Reason reason, const std::string& message)
    : Error(reason == Reason::corrupt ? ErrorKind::input : ErrorKind::unsupported, message),
      reason_(reason) {}

std::string_view image_at(const void* image) {
  const char* bytes = static_cast<const char*>(image);
  if (bytes == nullptr) corrupt("its address is null");
  if (has_magic(bytes, wrapper_magic)) {
    bytes = image::read_at<Wrapper>({bytes, sizeof(Wrapper)}, 0, "the wrapper").fat_binary;
    if (bytes == nullptr || !has_magic(bytes, image::fat_binary_magic)) {
      corrupt("its wrapper does not point to a fat binary");
    }
  }
  if (has_magic(bytes, image::fat_binary_magic)) {
    return {bytes, image::fat_binary_size({bytes, limits::image_bytes})};
  }
  if (has_magic(bytes, image::elf_magic)) return {bytes, image::elf_size(bytes)};
  const std::size_t size = strnlen(bytes, limits::image_bytes);
  if (size == limits::image_bytes) corrupt("its text has no NUL within {} MiB", size >> 20);
  return {bytes, size};
}

std::string ptx_of_image(std::string_view bytes, unsigned sm) {
  if (bytes.starts_with(image::fat_binary_magic)) return ptx_of_fat_binary(bytes, sm);
  if (!bytes.starts_with(image::elf_magic)) return std::string(bytes);
  if (!image::is_cubin(bytes)) corrupt("it is an ELF file for a host, and not a cubin");
  if (auto text = image::ptx_of_cubin(bytes)) return std::move(*text);
  refuse_machine_code("the cubin",
                      "rebuild it with -lineinfo, which keeps the PTX, or with -ptx or -fatbin");
}

std::optional<std::string> cubin_of_image(std::string_view bytes, unsigned sm) {
  const auto runs = [sm](unsigned built_for) {
    return built_for / 10 == sm / 10 && built_for <= sm;
  };
  if (bytes.starts_with(image::elf_magic) && image::is_cubin(bytes) &&
      runs(image::architecture_of_cubin(bytes))) {
    return std::string(bytes);
  }
  if (!bytes.starts_with(image::fat_binary_magic)) return std::nullopt;
  std::vector<FatEntry> entries = image::fat_entries(bytes);
  std::erase_if(entries, [&](const FatEntry& entry) {
    return entry.kind != FatEntry::Kind::cubin || !runs(entry.sm) ||
           (entry.is_specific && entry.sm != sm);
  });
  if (entries.empty()) return std::nullopt;
  return unpack(std::ranges::max(
      entries, {}, [](const FatEntry& entry) { return std::pair(entry.sm, entry.is_specific); }));
}

std::optional<std::string> any_cubin_of_image(std::string_view bytes) {
  if (bytes.starts_with(image::elf_magic)) return std::string(bytes);
  if (!bytes.starts_with(image::fat_binary_magic)) return std::nullopt;
  std::vector<FatEntry> entries = image::fat_entries(bytes);
  std::erase_if(entries, [](const FatEntry& entry) { return entry.kind != FatEntry::Kind::cubin; });
  if (entries.empty()) return std::nullopt;
  return unpack(std::ranges::max(entries, {}, &FatEntry::sm));
}

std::string register_cap_note(std::string_view cap) {
  return fmt::format("{}{}\n", register_cap_words, cap);
}

std::string register_notes(std::string_view bytes, unsigned sm) {
  std::optional<std::string> cubin = cubin_of_image(bytes, sm);
  if (!cubin && bytes.starts_with(image::fat_binary_magic)) {
    const std::vector<FatEntry> entries = image::fat_entries(bytes);
    const auto ptx = std::ranges::find(entries, FatEntry::Kind::ptx, &FatEntry::kind);
    if (ptx != entries.end()) {
      constexpr std::string_view option = "-maxrregcount";
      const std::size_t at = ptx->header.find(option);
      if (at == std::string_view::npos) return {};
      const std::string_view cap =
          ptx->header.substr(std::min(at + option.size() + 1, ptx->header.size()));
      return register_cap_note(cap.substr(0, cap.find_first_not_of("0123456789")));
    }
    const auto first = std::ranges::find(entries, FatEntry::Kind::cubin, &FatEntry::kind);
    if (first != entries.end()) cubin = unpack(*first);
  }
  if (!cubin && bytes.starts_with(image::elf_magic)) cubin = bytes;
  if (!cubin) return {};
  std::string lines;
  for (const auto& [name, count] : symbols_of_cubin(*cubin).registers)
    lines += fmt::format("{}{} {}", register_count_words, name, count);
  return lines + "\n";
}

}  // namespace ptxlab::ir
