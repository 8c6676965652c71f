// NumPy's .npy format: a magic string, a version, a Python dictionary as text, then the elements.
#include <algorithm>
#include <cstring>

#include "ptx/support/fail.hpp"
#include "ptx/support/files.hpp"
#include "ptx/support/strings.hpp"
#include "ptxlab/host_array.hpp"
#include "runtime/harness/number.hpp"

namespace ptxlab {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::size_t max_file_bytes = std::size_t{1} << 36;
constexpr std::size_t max_dimensions = 64;  // NumPy's own limit.

struct Header {
  ElementType type = ElementType::f32;
  bool big_endian = false;
  bool complex = false;
  bool fortran_order = false;
  std::vector<std::size_t> shape;
};

[[noreturn]] void malformed(std::string_view what) {
  fail(ErrorKind::usage, "the .npy header has no valid {}", what);
}

std::string_view inside(std::string_view text, std::string_view openers, std::string_view what) {
  if (text.size() < 2 || openers.find(text.front()) == std::string_view::npos) malformed(what);
  return text.substr(1, text.size() - 2);
}

std::string_view field(std::string_view dictionary, std::string_view key) {
  for (const std::string_view entry : split_list(inside(trim(dictionary), "{", "dictionary"))) {
    const std::size_t colon = entry.find(':');
    if (colon != std::string_view::npos &&
        inside(trim(entry.substr(0, colon)), "'\"", key) == key) {
      return trim(entry.substr(colon + 1));
    }
  }
  malformed(key);
}

void parse_descr(std::string_view quoted, Header& header) {
  if (quoted.starts_with('[')) fail(ErrorKind::unsupported, "structured arrays are not supported");
  const std::string_view descr = inside(quoted, "'\"", "descr");
  std::string_view code = descr;
  header.big_endian = code.starts_with('>');
  code.remove_prefix(std::min(code.find_first_not_of("<>|="), code.size()));

  std::optional<ElementType> type;
  if (const auto size = code.empty() ? std::nullopt : parse_number<std::uint8_t>(code.substr(1))) {
    header.complex = code[0] == 'c';
    const char kind = header.complex ? 'f' : code[0] == 'b' ? 'u' : code[0];
    type = parse_element_type(fmt::format("{}{}", kind, *size * (header.complex ? 4 : 8)));
  }
  if (descr == "bfloat16") type = ElementType::bf16;  // As ml_dtypes names it.
  if (!type) fail(ErrorKind::unsupported, "the element type '{}' is not supported", descr);
  header.type = *type;
}

Header parse_header(std::string_view dictionary) {
  Header header;
  parse_descr(field(dictionary, "descr"), header);
  const std::string_view order = field(dictionary, "fortran_order");
  if (order != "True" && order != "False") malformed("fortran_order");
  header.fortran_order = order == "True";
  for (std::string_view extent : split_list(inside(field(dictionary, "shape"), "(", "shape"))) {
    if (extent.empty()) continue;
    if (extent.ends_with('L')) extent.remove_suffix(1);  // Python 2 wrote long integers so.
    const auto size = parse_number<std::size_t>(extent);
    if (!size || header.shape.size() == max_dimensions) malformed("shape");
    header.shape.push_back(*size);
  }
  return header;
}

/// Copies items whose first index varies fastest to where the last does.
void transpose(std::string_view from, const std::vector<std::size_t>& shape, std::size_t item,
               std::byte* to) {
  std::vector<std::size_t> strides(shape.size(), item);
  for (std::size_t axis = shape.size(); axis > 1; --axis) {
    strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
  }
  for (std::size_t i = 0; i < from.size() / item; ++i) {
    std::size_t offset = 0;
    for (std::size_t axis = 0, rest = i; axis < shape.size(); rest /= shape[axis++]) {
      offset += rest % shape[axis] * strides[axis];
    }
    std::memcpy(to + offset, from.data() + i * item, item);
  }
}

HostArray parse_npy(std::string_view file) {
  if (file.starts_with("PK")) {
    fail(ErrorKind::usage, "this is an .npz archive; save one array with numpy.save");
  }
  if (!file.starts_with(magic) || file.size() < 12) fail(ErrorKind::usage, "not a .npy file");
  const int version = file[magic.size()];
  if (version < 1 || version > 3) {
    fail(ErrorKind::unsupported, ".npy version {} is not supported", version);
  }
  const std::size_t length_bytes = version == 1 ? 2 : 4;
  std::uint32_t length = 0;
  std::memcpy(&length, file.data() + magic.size() + 2, length_bytes);
  file.remove_prefix(magic.size() + 2 + length_bytes);
  if (length > file.size()) malformed("length");
  const Header header = parse_header(file.substr(0, length));
  file.remove_prefix(length);

  const std::size_t element = size_of(header.type);
  const std::size_t item = header.complex ? 2 * element : element;
  std::size_t bytes = item;
  for (const std::size_t extent : header.shape) {
    if (__builtin_mul_overflow(bytes, extent, &bytes)) malformed("shape");
  }
  if (bytes != file.size()) {
    fail(ErrorKind::usage, "its shape needs {} bytes of data, and it has {}", bytes, file.size());
  }

  HostArray array{header.type, header.shape, std::vector<std::byte>(bytes)};
  if (header.fortran_order) {
    transpose(file, header.shape, item, array.bytes.data());
  } else if (bytes != 0) {
    std::memcpy(array.bytes.data(), file.data(), bytes);
  }
  if (header.big_endian) {
    for (auto at = array.bytes.begin(); at != array.bytes.end(); at += element) {
      std::reverse(at, at + element);
    }
  }
  if (header.complex) array.shape.push_back(2);
  return array;
}

HostArray widened(const HostArray& array) {
  HostArray wide{ElementType::f32, array.shape, std::vector<std::byte>(4 * array.size())};
  for (std::size_t i = 0; i < array.size(); ++i) {
    store_element(wide.type, array.value(i), &wide.bytes[4 * i]);
  }
  return wide;
}

}  // namespace

HostArray read_npy(const std::string& path) {
  const std::string file = read_file(path, max_file_bytes);
  return concerning(path, [&] { return parse_npy(file); });
}

void write_npy(const std::string& path, const HostArray& array) {
  if (array.type == ElementType::bf16) return write_npy(path, widened(array));

  std::string shape;
  for (const std::size_t extent : array.shape) shape += fmt::format("{},", extent);
  std::string header = fmt::format("{{'descr': '<{}{}', 'fortran_order': False, 'shape': ({}), }}",
                                   to_string(array.type)[0], size_of(array.type), shape);
  // The format wants the data on a 64-byte boundary.
  const std::size_t unpadded = magic.size() + 4 + header.size() + 1;
  header.append((64 - unpadded % 64) % 64, ' ').push_back('\n');
  const std::string version_and_length = {1, 0, static_cast<char>(header.size() & 0xff),
                                          static_cast<char>(header.size() >> 8)};
  write_file(path, {magic,
                    version_and_length,
                    header,
                    {reinterpret_cast<const char*>(array.bytes.data()), array.bytes.size()}});
}

}  // namespace ptxlab
