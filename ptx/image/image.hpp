// Finds the PTX and the machine code in compiled code: fat binaries, cubins, and the host files
// that hold them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ptx/syntax/signature.hpp"
#include "ptxlab/error.hpp"

namespace ptxlab::ir {

namespace limits {
inline constexpr std::size_t image_bytes = std::size_t{1} << 30;
inline constexpr std::size_t unpacked_bytes = std::size_t{256} << 20;  ///< Of one compressed entry.
}  // namespace limits

class ImageError : public Error {
 public:
  enum class Reason : std::uint8_t { corrupt, machine_code_only };

  ImageError(Reason reason, const std::string& message);
  [[nodiscard]] Reason reason() const noexcept { return reason_; }

 private:
  Reason reason_;
};

/// The extent of an image that came without a size: PTX up to its NUL, a fat binary or a cubin. For
/// nvcc's wrapper, it is the fat binary that this points to. Reads only what the headers promise.
std::string_view image_at(const void* image);

/// The PTX to run on an architecture such as 80. Text is returned as it is. Of a fat binary's
/// entries this takes the newest that is not above `sm`, else the oldest. A cubin's units are
/// linked, and get their source lines back.
std::string ptx_of_image(std::string_view bytes, unsigned sm);

/// The cubin that a GPU of architecture `sm` would run, if the image has one.
std::optional<std::string> cubin_of_image(std::string_view bytes, unsigned sm);

/// Its newest cubin, whatever GPU that is for.
std::optional<std::string> any_cubin_of_image(std::string_view bytes);

/// What is in a cubin. It records each parameter's size, but a type only if the name is mangled.
struct CubinSymbols {
  std::vector<Signature> kernels;
  std::vector<std::string> variables;  ///< Those in global memory, which kernels can change.
  std::map<std::string, std::uint32_t> registers;  ///< For each thread, by function.
  struct Needs {
    std::uint32_t symbol = 0;  ///< The kernel's number in the table of symbols.
    std::uint32_t shared_bytes = 0;
    std::uint32_t stack_bytes = 0;
    std::uint32_t barriers = 0;
    std::uint32_t most_threads = 0;  ///< From its launch bounds; 0 if it has none.
  };
  std::map<std::string, Needs> needs;  ///< By kernel.
  std::vector<std::string> constants;  ///< The `__constant__` variables.
};
CubinSymbols symbols_of_cubin(std::string_view cubin);

/// Comments to append to an image's PTX, so that the CPU device knows how many registers its
/// kernels take on architecture `sm`: the counts in its machine code, or else the cap that it was
/// built with.
std::string register_notes(std::string_view bytes, unsigned sm);
/// The comment for a cap, and what each kind of comment starts with.
std::string register_cap_note(std::string_view cap);
inline constexpr std::string_view register_cap_words = "\n// ptxlab: register cap ";
inline constexpr std::string_view register_count_words = "\n// ptxlab: registers of ";

/// Whether `bytes` start as a fat binary, an ELF file or an archive.
bool is_compiled(std::string_view bytes);

struct EmbeddedImage {
  std::string_view bytes;    ///< For `ptx_of_image`.
  bool relocatable = false;  ///< Built with -rdc, so it may use what the others define.
};

/// The images in a host executable, object, library or archive, in order. An image holds itself.
std::vector<EmbeddedImage> images_in(std::string_view file);

}  // namespace ptxlab::ir
