// Compiled files, made here by the toolkit's own programs.
#include "ptx/image/image.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <random>

#include "ptx/analysis/source_map.hpp"
#include "ptx/image/elf.hpp"
#include "ptx/syntax/parser.hpp"
#include "tests/tools/tool.hpp"

namespace ptxlab::test {
namespace {

using Reason = ir::ImageError::Reason;

class Workshop : public Tool {
 public:
  /// Runs a toolkit's program, or the system's, and returns the file that it makes.
  std::string make(const std::string& file, std::string_view line) const {
    std::vector<std::string> words = split_words(line);
    if (std::filesystem::exists(PTXLAB_CUDA_BIN + words[0])) words[0].insert(0, PTXLAB_CUDA_BIN);
    const ProcessResult result = run_process(words, options());
    REQUIRE_MESSAGE(result.status == 0, (std::string(line) + "\n" + result.errors));
    return read_file(path(file));
  }

  std::string fat_binary(const std::string& arguments) const {
    return make("out.fatbin", "fatbinary --create out.fatbin " + arguments);
  }

  /// A host object with these bytes where nvcc puts fat binaries.
  std::string host_object(const std::string& file, std::string_view bytes) const {
    write("bytes", bytes);
    write("host.s", ".section .nv_fatbin, \"a\"\n.balign 8\n.incbin \"bytes\"\n");
    return make(file, "as --noexecstack host.s -o " + file);
  }
};

/// A kernel that stores `value`, and is long enough to be worth compressing.
std::string storing(int value, int sm = 75, const std::string& name = "store") {
  std::string text = fmt::format(
      ".version 8.0\n.target sm_{}\n.address_size 64\n.visible .global .u32 count = {};\n"
      ".visible .entry {}(.param .u64 out)\n{{\n.reg .u32 %r;\n.reg .u64 %p;\n"
      "ld.param.u64 %p, [out];\nld.global.u32 %r, [count];\n",
      sm, value, name);
  for (int i = 0; i < 100; ++i) text += "st.global.u32 [%p], %r;\n";
  return text + "ret;\n}\n";
}

template <class Action>
std::string refusal(Reason reason, const Action& action) {
  try {
    action();
  } catch (const ir::ImageError& error) {
    CHECK_MESSAGE(error.reason() == reason, std::string(error.what()));
    return error.what();
  }
  FAIL_CHECK("the image was accepted");
  return {};
}

/// A copy that ends where its mapping does, so that reading past it is a crash.
class Fenced {
 public:
  explicit Fenced(std::string_view bytes) : size_((bytes.size() / page + 2) * page) {
    base_ = static_cast<char*>(
        mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    char* fence = base_ + size_ - page;
    REQUIRE(mprotect(fence, page, PROT_NONE) == 0);
    view = {std::ranges::copy(bytes, fence - bytes.size()).out - bytes.size(), bytes.size()};
  }
  Fenced(const Fenced&) = delete;
  Fenced& operator=(const Fenced&) = delete;
  ~Fenced() { munmap(base_, size_); }

  std::string_view view;

 private:
  static constexpr std::size_t page = 1 << 16;
  std::size_t size_;
  char* base_;
};

template <class T>
std::string patched(std::string bytes, std::size_t offset, T value) {
  std::memcpy(&bytes[offset], &value, sizeof value);
  return bytes;
}

constexpr std::size_t first_flags = 16 + 40;
constexpr std::size_t first_unpacked_size = 16 + 56;

/// One module in each form, with the compression flags that its first entry must have.
std::map<std::string, std::string> every_form(const Workshop& shop) {
  shop.write("k.ptx", storing(7));
  std::map<std::string, std::string> images;
  for (const auto& [mode, flags] : {std::pair{"none", 0}, {"speed", 0x20}, {"size", 0x80}}) {
    images[mode] =
        shop.fat_binary(fmt::format("--compress-mode {} --image3=kind=ptx,sm=75,file=k.ptx", mode));
    REQUIRE((images[mode][first_flags + 1] & 0xa0) == flags);
  }
  images["cubin"] = shop.make("k.cubin", "ptxas -lineinfo -arch sm_80 k.ptx -o k.cubin");
  images["packed cubin"] = shop.fat_binary("--compress-all --image3=kind=elf,sm=80,file=k.cubin");
  return images;
}

TEST_CASE_FIXTURE(Workshop, "a cubin's symbols give what its PTX declares") {
  write("mixed.cu", R"(struct Wide { char bytes[5000]; };
struct Pair { int a; float b; };
__device__ int counter;
__constant__ int fixed[4];
template <class T, int N> __global__ void typed(T* p, float f, unsigned char c, double d, Pair q) {
  *p = f + c + d + q.a + counter++ + fixed[c];
}
template __global__ void typed<float, 2>(float*, float, unsigned char, double, Pair);
extern "C" __global__ void wide(short s, Wide w, int* p) { *p = w.bytes[s]; }
extern "C" __global__ void none() {})");
  for (const int sm : {75, 90, 120}) {
    const std::string nvcc = fmt::format("nvcc mixed.cu -o out -arch sm_{} ", sm);
    const std::string cubin = make("out", nvcc + "-cubin");
    CHECK(ir::cubin_of_image(cubin, sm) == cubin);
    CHECK(!ir::cubin_of_image(cubin, 80));
    const ir::CubinSymbols symbols = ir::symbols_of_cubin(cubin);
    CHECK(symbols.variables == std::vector<std::string>{"counter"});
    CHECK(symbols.kernels.size() == 3);
    for (const ptx::Signature& declared : ir::scan_kernels(make("out", nvcc + "-ptx"))) {
      const auto found = std::ranges::find(symbols.kernels, declared.name, &ptx::Signature::name);
      REQUIRE(found != symbols.kernels.end());
      REQUIRE(found->parameters.size() == declared.parameters.size());
      for (std::size_t i = 0; i < declared.parameters.size(); ++i) {
        CHECK(found->parameters[i].size == declared.parameters[i].size);
        if (declared.name.starts_with("_Z") && i < 4)
          CHECK(found->parameters[i].type == declared.parameters[i].type);
      }
    }
  }
}

TEST_CASE_FIXTURE(Workshop,
                  "of a fat binary, a card gets the newest machine code that it can run") {
  write("k.cu", "__global__ void k() {}");
  std::string line = "nvcc k.cu -fatbin -o out";
  for (const char* sm : {"80", "86", "100a"})
    line += fmt::format(" -gencode arch=compute_{0},code=sm_{0}", sm);
  const std::string image = make("out", line);
  for (const auto& [card, code] : {std::pair(80U, 80U), {89, 86}, {90, 0}, {100, 100}, {103, 0}}) {
    const std::optional<std::string> cubin = ir::cubin_of_image(image, card);
    CHECK((cubin ? ir::image::architecture_of_cubin(*cubin) : 0) == code);
  }
}

TEST_CASE("every form of image gives back its PTX, and knows its own size") {
  const Workshop shop;
  for (const auto& [form, bytes] : every_form(shop)) {
    INFO(form);
    CHECK(without_spaces(trim(ir::ptx_of_image(bytes, 80))) == without_spaces(trim(storing(7))));
    const Fenced image(bytes);
    CHECK(ir::image_at(image.view.data()).size() == bytes.size());
    if (form == "cubin") continue;
    const struct {
      int magic, version;
      const void *data, *name;
    } wrapper{0x466243b1, 1, &image.view.front(), nullptr};
    CHECK(ir::image_at(&wrapper) == bytes);
  }
  CHECK(ir::image_at(Fenced(std::string{'P', '\0'}).view.data()).size() == 1);
  CHECK(ir::ptx_of_image("// text\n", 80) == "// text\n");
}

TEST_CASE("the newest PTX that the architecture can run is chosen, else the oldest") {
  const Workshop shop;
  std::string entries;
  for (const int sm : {86, 75, 90}) {
    shop.write(fmt::format("{}.ptx", sm), storing(1, sm));
    entries += fmt::format(" --image3=kind=ptx,sm={0},file={0}.ptx", sm);
  }
  const std::string image = shop.fat_binary(entries);
  for (const auto& [sm, chosen] : {std::pair{35, 75}, {80, 75}, {86, 86}, {89, 86}, {120, 90}}) {
    CHECK_CONTAINS(ir::ptx_of_image(image, sm), fmt::format(".target sm_{}", chosen));
  }
  CHECK_CONTAINS(shop.output("ptx out.fatbin --gpu h100"), ".target sm_90");
  CHECK_CONTAINS(shop.output("ptx out.fatbin --arch sm_86"), ".target sm_86");
}

TEST_CASE("where no cubin suits the GPU, the first one gives the registers") {
  const Workshop shop;
  std::string entries;
  for (const int sm : {75, 86}) {
    shop.write("k.ptx", storing(7, sm, fmt::format("for_{}", sm)));
    shop.make(fmt::format("{}.cubin", sm),
              fmt::format("ptxas -arch sm_{0} k.ptx -o {0}.cubin", sm));
    entries += fmt::format(" --image3=kind=elf,sm={0},file={0}.cubin", sm);
  }
  const std::string image = shop.fat_binary(entries);
  CHECK_CONTAINS(ir::register_notes(image, 89), "registers of for_86");
  CHECK_CONTAINS(ir::register_notes(image, 90), "registers of for_75");
}

TEST_CASE("machine code alone is refused with the way to rebuild it") {
  const Workshop shop;
  shop.write("k.ptx", storing(7));
  const std::string cubin = shop.make("k.cubin", "ptxas -arch sm_86 k.ptx -o k.cubin");
  const std::string fat = shop.fat_binary("--image3=kind=elf,sm=86,file=k.cubin");
  CHECK_CONTAINS(refusal(Reason::machine_code_only, [&] { ir::ptx_of_image(cubin, 86); }),
                 "-lineinfo");
  CHECK_CONTAINS(refusal(Reason::machine_code_only, [&] { ir::ptx_of_image(fat, 86); }),
                 "code=compute_86");
  const ProcessResult result = shop.run("ptx out.fatbin");
  CHECK(result.status == 3);
  CHECK_CONTAINS(result.errors, "out.fatbin: the fat binary holds machine code");
}

/// The source line of each store, by function.
std::map<std::string, std::vector<std::string>> lines_of_stores(const std::string& text) {
  const ir::Module module = ir::parse(text);
  std::map<std::string, std::vector<std::string>> places;
  for (const ir::Function& function : module.functions) {
    const auto lines = ir::source_lines(function, ir::file_paths(module));
    for (const ir::Instruction& instruction : function.instructions) {
      const bool stores =
          instruction.opcode == ir::Opcode::st && instruction.space() != ir::Space::param;
      if (!stores && instruction.opcode != ir::Opcode::atom) continue;
      const bool known = instruction.line_entry != ir::no_index && lines[instruction.line_entry];
      places[function.name].push_back(
          known
              ? fmt::format(
                    "{}:{}",
                    std::filesystem::path(lines[instruction.line_entry]->file).filename().string(),
                    lines[instruction.line_entry]->line)
              : "unknown");
    }
  }
  return places;
}

TEST_CASE("a cubin's PTX gets its source lines back, through inlining and linking") {
  const Workshop shop;
  shop.write("a.cu", R"(extern "C" __device__ void far(int* p);
    __device__ __forceinline__ void near(int* p) { p[9] = p[3]; }
    extern "C" __global__ void first(int* p) {
      p[threadIdx.x] = 1;
      near(p);
      atomicAdd(p + 5, 2);
      far(p);
    }
    extern "C" __global__ void second(int* p) {
      if (p[0] > 3) p[1] = p[2];
      atomicMax(p + 5, p[7]);
    })");
  shop.write("b.cu", "\n\nextern \"C\" __device__ void far(int* p) {\n  p[64] = p[65];\n}");
  for (const std::string unit : {"a", "b"}) {
    shop.make(unit + ".ptx", fmt::format("nvcc -rdc=true -lineinfo -ptx {}.cu", unit));
  }
  for (const char* sm : {"80", "100"}) {
    for (const std::string unit : {"a", "b"}) {
      shop.make(unit + ".o",
                fmt::format("ptxas -c -lineinfo -arch sm_{1} {0}.ptx -o {0}.o", unit, sm));
    }
    const std::string linked = shop.make("ab", fmt::format("nvlink -arch sm_{} a.o b.o -o ab", sm));
    auto places = lines_of_stores(ir::ptx_of_image(linked, 80));
    CHECK(join(places["first"], " ") == "a.cu:4 a.cu:2 a.cu:6");
    CHECK(join(places["second"], " ") == "a.cu:10 a.cu:11");
    CHECK(join(places["far"], " ") == "b.cu:4");
  }
  const std::string debug = shop.make("b.cubin", "nvcc -rdc=true -G -cubin b.cu");
  CHECK(join(lines_of_stores(ir::ptx_of_image(debug, 80))["far"], " ") == "b.cu:4");
  shop.write("again.ptx", ir::ptx_of_image(debug, 80));
  shop.make("again.o", "ptxas -c again.ptx -o again.o");
}

TEST_CASE("a truncated image is refused, and a corrupt one does no harm") {
  const Workshop shop;
  auto images = every_form(shop);
  images["object"] = shop.host_object("host.o", images["speed"] + images["size"]);
  images["archive"] = shop.make("host.a", "ar rcS host.a host.o");
  const auto read_all = [](std::string_view bytes) {
    const Fenced file(bytes);
    for (const auto& image : ir::images_in(file.view)) ir::ptx_of_image(image.bytes, 80);
  };
  std::mt19937 random(1);
  for (const auto& [form, bytes] : images) {
    INFO(form);
    // A cubin ends with its program headers, which are not read.
    const std::size_t needed = bytes.size() - (form == "cubin" ? 512 : 0);
    int refused = 0;
    for (int trial = 0; trial < 400; ++trial) {
      const std::size_t size = 9 + random() % (needed - 9);
      refusal(Reason::corrupt, [&] { read_all(bytes.substr(0, size)); });
      std::string damaged = bytes;
      for (int i = 0; i < 4; ++i) damaged[random() % damaged.size()] = static_cast<char>(random());
      try {
        read_all(damaged);
      } catch (const ir::ImageError&) {
        ++refused;
      }
    }
    CHECK(refused > 0);
  }
}

TEST_CASE("a false size is refused before anything is allocated for it") {
  const Workshop shop;
  const auto images = every_form(shop);
  for (const char* form : {"speed", "size"}) {
    const auto claiming = [&](std::uint64_t size) {
      return refusal(Reason::corrupt, [&] {
        ir::ptx_of_image(patched(images.at(form), first_unpacked_size, size), 80);
      });
    };
    CHECK_CONTAINS(claiming(std::uint64_t{1} << 40), "the limit is 256 MiB");
    CHECK_CONTAINS(claiming(200 << 20), "cannot unpack to");
  }
  for (const auto& [form, offset] : {std::pair{"none", 8}, {"cubin", 0x28}}) {
    const Fenced image(patched(images.at(form), offset, std::uint64_t{1} << 50));
    CHECK_CONTAINS(refusal(Reason::corrupt, [&] { ir::image_at(image.view.data()); }),
                   "the limit is 1024 MiB");
  }
}

TEST_CASE("the modules of a library keep their own variables") {
  const Workshop shop;
  std::string modules;
  for (const auto& [value, name] : {std::pair{11, "one"}, {22, "two"}, {33, "two"}}) {
    shop.write("k.ptx", storing(value, 75, name));
    modules += shop.fat_binary("--image3=kind=ptx,sm=75,file=k.ptx");
  }
  shop.make("k.cubin", "ptxas k.ptx -o k.cubin");
  shop.host_object("a.o", modules);
  shop.host_object("b.o", shop.fat_binary("--image3=kind=elf,sm=75,file=k.cubin"));
  shop.make("lib.a", "ar rc lib.a a.o b.o");
  shop.make("lib.so", "ld -shared a.o b.o -o lib.so");
  for (const std::string file : {"lib.a", "lib.so"}) {
    for (const auto& [kernel, value] : {std::pair{"one", "11"}, {"two", "22"}, {"two$2", "33"}}) {
      CHECK_CONTAINS(shop.output(fmt::format("run {} -k '{}' --grid 1 --block 1 --arg 'u32[1]'",
                                             file, kernel)),
                     value);
    }
    const ProcessResult all = shop.run("ptx " + file);
    CHECK_CONTAINS(all.errors, "left out 1 module with only machine code");
    CHECK_CONTAINS(all.errors, "another kernel named two is called two$2");
    shop.write("all.ptx", all.output);
    shop.make("all.cubin", "ptxas all.ptx -o all.cubin");
  }
  shop.host_object("none.o", "");
  CHECK_CONTAINS(shop.run("ptx none.o").errors, "no CUDA module");
}

TEST_CASE("an executable of relocatable modules is linked") {
  const Workshop shop;
  shop.write("a.cu", R"(__device__ int twice(int);
    template <int n> __global__ void fill(int* p) { *p = twice(n); }
    int main() { fill<21><<<1, 1>>>(nullptr); })");
  shop.write("b.cu", "__device__ int twice(int x) { return 2 * x; }");
  shop.make("program", "nvcc -rdc=true -lineinfo -cudart shared a.cu b.cu -o program");
  CHECK_CONTAINS(shop.output("run program -k 'fill<21>' --grid 1 --block 1 --arg 'i32[1]'"), "42");
  const ProcessResult listing = shop.run("annotate program");
  CHECK_CONTAINS(listing.output, "*p = twice(n);");
  CHECK(listing.errors == "");
}

}  // namespace
}  // namespace ptxlab::test
