// An auditor of the dynamic loader (see rtld-audit(7)) that adds `-lineinfo` to every call of NVRTC
// and nvJitLink. Their cubins then keep a copy of their PTX, which is what the CPU device runs.
//
// Clients find those calls with `dlsym` on a handle, which `LD_PRELOAD` does not reach. An auditor
// gets copies of the libraries that it uses, in every process, so this one uses none.
#include <link.h>

#include <array>
#include <cstdint>

namespace {

/// Both `nvrtcCompileProgram` and `nvJitLinkCreate` have this shape.
using Call = int (*)(void* subject, int count, const char* const* options);

constexpr int most_options = 1024;
/// The cookie of a library whose calls are not wrapped.
constexpr std::uintptr_t left_alone = 1;

/// What follows `prefix` in `text`; null if `text` does not start with it.
const char* after(const char* text, const char* prefix) {
  for (; *prefix != '\0'; ++text, ++prefix) {
    if (*text != *prefix) return nullptr;
  }
  return text;
}

bool gives_line_info(const char* option) {
  for (const char* name : {"-lineinfo", "--generate-line-info", "-G", "-g", "--device-debug"}) {
    const char* rest = option != nullptr ? after(option, name) : nullptr;
    if (rest != nullptr && *rest == '\0') return true;
  }
  return false;
}

int call_with_line_info(Call call, void* subject, int count, const char* const* options) {
  if (count < 0 || count >= most_options || (count > 0 && options == nullptr)) {
    return call(subject, count, options);
  }
  std::array<const char*, most_options> extended;
  for (int i = 0; i < count; ++i) {
    if (gives_line_info(options[i])) return call(subject, count, options);
    extended[i] = options[i];
  }
  extended[count] = "-lineinfo";
  return call(subject, count + 1, extended.data());
}

/// A process may hold several releases of each library, and nvJitLink has a name for each of its.
constexpr std::size_t slots = 32;
std::array<std::uintptr_t, slots> originals;

template <std::size_t Slot>
int wrapper(void* subject, int count, const char* const* options) {
  return call_with_line_info(reinterpret_cast<Call>(originals[Slot]), subject, count, options);
}

template <std::size_t Slot = 0>
std::uintptr_t wrap(std::uintptr_t original) {
  if constexpr (Slot == slots) {
    return original;
  } else {
    const std::uintptr_t held = __sync_val_compare_and_swap(&originals[Slot], 0, original);
    return held == 0 || held == original ? reinterpret_cast<std::uintptr_t>(wrapper<Slot>)
                                         : wrap<Slot + 1>(original);
  }
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, readability-non-const-parameter)
#pragma GCC visibility push(default)

unsigned la_version(unsigned version) { return version < LAV_CURRENT ? version : LAV_CURRENT; }

unsigned la_objopen(link_map* library, Lmid_t /*space*/, std::uintptr_t* cookie) {
  for (const char* rest = library->l_name; *rest != '\0'; ++rest) {
    // cuDNN builds no plan if its options are changed, so NVIDIA's libraries keep their own.
    if (after(rest, "/libcu") != nullptr) *cookie = left_alone;
    if (after(rest, "libnvrtc") != nullptr || after(rest, "libnvJitLink") != nullptr) {
      return LA_FLG_BINDTO;
    }
  }
  return LA_FLG_BINDFROM;
}

std::uintptr_t la_symbind64(Elf64_Sym* symbol, unsigned /*index*/, std::uintptr_t* from,
                            std::uintptr_t* /*to*/, unsigned* /*flags*/, const char* name) {
  if (*from == left_alone) return symbol->st_value;
  for (const char* call : {"nvrtcCompileProgram", "nvJitLinkCreate", "__nvJitLinkCreate_"}) {
    if (after(name, call) != nullptr) return wrap(symbol->st_value);
  }
  return symbol->st_value;
}

#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name, readability-non-const-parameter)
