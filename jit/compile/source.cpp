#include "ptxlab/jit/source.hpp"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <optional>

#include "ptx/image/image.hpp"
#include "ptx/support/fail.hpp"
#include "ptx/support/files.hpp"
#include "ptx/support/strings.hpp"
#include "runtime/harness/capture/capture.hpp"

namespace ptxlab::jit {
namespace {

using namespace std::string_view_literals;

/// Empty if `bytes` are not valid in `encoding`.
std::optional<std::string> to_utf8(std::string_view bytes, const char* encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (converter == reinterpret_cast<iconv_t>(-1)) return std::nullopt;
  std::string text(2 * bytes.size(), '\0');  // No encoding here grows by more.
  char* in = const_cast<char*>(bytes.data());
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  // A writer that counts in bytes may have ended wide text with a single NUL.
  if (std::any_of(in, in + in_left, [](char c) { return c != '\0'; })) return std::nullopt;
  text.resize(text.size() - out_left);
  return text;
}

/// By its mark; or by where the zeros are, since code starts with ASCII.
const char* wide_encoding(std::string_view bytes) {
  constexpr std::array<std::pair<std::string_view, const char*>, 4> marks = {{
      {"\xff\xfe\0\0"sv, "UTF-32LE"},
      {"\0\0\xfe\xff"sv, "UTF-32BE"},
      {"\xff\xfe"sv, "UTF-16LE"},
      {"\xfe\xff"sv, "UTF-16BE"},
  }};
  for (const auto& [mark, encoding] : marks) {
    if (bytes.starts_with(mark)) return encoding;
  }
  if (bytes.size() < 4 || (bytes[0] == 0) == (bytes[1] == 0)) return nullptr;
  if (bytes[1] == 0 && bytes[3] == 0) return "UTF-16LE";
  return bytes[0] == 0 && bytes[2] == 0 ? "UTF-16BE" : nullptr;
}

std::string decode(const std::string& name, std::string bytes) {
  if (const char* encoding = wide_encoding(bytes)) {
    auto text = to_utf8(bytes, encoding);
    if (!text) fail(ErrorKind::input, "{} starts as {}, but is not valid", name, encoding);
    return std::move(*text);
  }
  const bool ascii = std::ranges::all_of(bytes, [](unsigned char c) { return c < 128; });
  if (ascii || to_utf8(bytes, "UTF-8")) return bytes;
  return to_utf8(bytes, "ISO-8859-1").value_or(bytes);
}

bool starts_with_directive(std::string_view text) {
  while (true) {
    text = trim(text);
    if (!text.starts_with("//") && !text.starts_with("/*")) return text.starts_with('.');
    const std::string_view closer = text[1] == '/' ? "\n" : "*/";
    const std::size_t end = text.find(closer, 2);
    if (end == std::string_view::npos) return false;
    text.remove_prefix(end + closer.size());
  }
}

}  // namespace

Source make_source(std::string name, std::string bytes) {
  if (bytes.starts_with(capture::magic))
    fail(ErrorKind::usage, "{} is a capture, which must be read from a regular file", name);
  if (ir::is_compiled(bytes)) return {std::move(name), std::move(bytes), Language::compiled};
  std::string text = decode(name, std::move(bytes));
  // A C string's NUL, or the Ctrl-Z of DOS. A shell may have added a newline after either.
  const std::size_t end = text.find_last_not_of("\0\x1a\r\n"sv) + 1;
  text.resize(std::min(text.find_first_of("\0\x1a"sv, end), text.size()));
  if (contains(text, "\0"sv)) fail(ErrorKind::input, "{} is not a text file", name);
  // Files that were joined together have a mark at each seam.
  constexpr std::string_view mark = "\xef\xbb\xbf";
  if (contains(text, mark)) text = replace_all(text, mark, "");
  if (contains(text, "\r")) text = replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n");

  const bool is_ptx = starts_with_directive(text) || to_lower(name).ends_with(".ptx");
  return {std::move(name), std::move(text), is_ptx ? Language::ptx : Language::cuda};
}

Source read_source(const std::string& path) {
  if (path.ends_with(".launch") || capture::is_capture_file(path)) {
    const auto captured = capture::load(path);
    return captured->ptx.empty() ? Source{path, captured->cubin, Language::compiled, path}
                                 : Source{path, captured->ptx, Language::ptx, path};
  }
  return path == "-" ? make_source("<stdin>", read_standard_input())
                     : make_source(path, read_file(path));
}

}  // namespace ptxlab::jit
