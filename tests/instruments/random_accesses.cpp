#include "tests/instruments/random_accesses.hpp"

#include <fmt/core.h>

#include <array>
#include <random>
#include <string_view>

namespace ptxlab::test {
namespace {

/// Each block has a segment of each array to itself, with this much for each thread.
constexpr unsigned widest = 16;

enum class Array : std::uint8_t { input, in_place, output, counters, tile, dynamic, alias };
constexpr std::array bases = {"%input", "%in_place", "%output", "%counters",
                              "%tile",  "%dynamic",  "%alias"};

class Writer {
 public:
  explicit Writer(std::uint64_t seed) : random_(seed) {}

  std::string kernel() {
    for (const Array array : {Array::output, Array::tile, Array::dynamic}) {
      if (!slips()) access("st", array, widest, "%thread");
    }
    const unsigned steps = 3 + below(12);
    for (unsigned i = 0; i < steps; ++i) {
      if (!slips()) {
        line("bar.sync 0");
      } else if (below(2) == 0) {
        line("bar.warp.sync -1");
      }
      step();
    }
    line("bar.sync 0");
    access("st", Array::in_place, 4, "%thread");
    const unsigned words = blocks_ * threads_ * widest / 4;
    return fmt::format(
        "// launch: -k k --grid {0} --block {1} --shared {2} --arg 'u32[{3}]=rand' "
        "--arg 'u32[{3}]=rand' --arg 'u32[{3}]=uninit' --arg 'u32[{3}]=0'"
        R"(
.version 8.0
.target sm_80
.address_size 64
.extern .shared .align 16 .b8 dynamic[];
.extern .shared .align 16 .b8 alias[];
.entry k(.param .u64 input, .param .u64 in_place, .param .u64 output, .param .u64 counters) {{
.shared .align 16 .b8 tile[{2}];
.reg .b64 %input, %in_place, %output, %counters, %tile, %dynamic, %alias, %at, %base, %pointer<7>;
.reg .b32 %thread, %block, %index, %segment, %value, %round, %v<4>;
.reg .pred %guard, %chosen;
ld.param.u64 %input, [input];
ld.param.u64 %in_place, [in_place];
ld.param.u64 %output, [output];
ld.param.u64 %counters, [counters];
mov.u64 %tile, tile;
mov.u64 %dynamic, dynamic;
mov.u64 %alias, alias;
mov.u32 %thread, %tid.x;
mov.u32 %block, %ctaid.x;
mad.lo.u32 %value, %block, 977, %thread;
setp.eq.u32 %guard, 0, 0;
{4}ret;
}}
)",
        blocks_, threads_, threads_ * widest, words, body_);
  }

 private:
  unsigned below(unsigned count) { return random_() % count; }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }
  bool slips() { return is_careless_ && below(20) == 0; }

  template <class... Arguments>
  void line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    body_ += fmt::format(format, std::forward<Arguments>(arguments)...) + ";\n";
  }

  /// What a block does between two barriers.
  void step() {
    const unsigned label = labels_++;
    const bool loops = below(5) == 0;
    if (loops) body_ += fmt::format("mov.u32 %round, 0;\nL{}:\n", label);
    choose_lanes();
    const auto array =
        one_of({Array::in_place, Array::output, Array::tile, Array::dynamic, Array::alias});
    const unsigned bytes = one_of({1U, 2U, 4U, 4U, 4U, 4U, 8U, 16U});
    switch (below(8)) {
      case 0: access("ld", Array::input, bytes, any_index()); break;
      case 1: access("ld", array, bytes, any_index()); break;
      case 2: access("st", array, bytes, own_index()); break;
      case 3: update(array); break;
      case 4: update(Array::counters); break;
      case 5: trade(array, bytes); break;
      case 6:
        access("ld", array, bytes, any_index());
        access("st", array == Array::tile ? Array::output : Array::tile, bytes, own_index());
        break;
      default:
        access("ld", array, bytes, own_index());
        access("st", array, bytes, slips() ? any_index() : "%index");
    }
    line("setp.eq.u32 %guard, 0, 0");
    if (slips()) {
      line("setp.eq.u32 %chosen, %block, {}", below(blocks_));
      line("@%chosen {}", one_of({"trap", "exit"}));
    }
    if (!loops) return;
    line("bar.sync 0");
    line("add.u32 %round, %round, 1");
    line("setp.lt.u32 %chosen, %round, 3");
    line("@%chosen bra L{}", label);
  }

  void choose_lanes() {
    if (below(3) != 0) return;
    line("and.b32 %v0, %thread, {}", one_of({1U, 5U, 31U, 1023U}));
    line("setp.{}.u32 %guard, %v0, {}", one_of({"lt", "eq", "ge"}), below(2) == 0 ? 1 : below(40));
  }

  /// No two threads have the same.
  const char* own_index() {
    switch (below(6)) {
      case 0: line("sub.u32 %index, {}, %thread", threads_ - 1); break;
      case 1: line("xor.b32 %index, %thread, {}", 1 + below(7)); break;
      case 2:
        line("mad.lo.u32 %index, %thread, {}, {}", one_of({1, 7}), below(threads_));
        line("rem.u32 %index, %index, {}", threads_);
        break;
      default: line("mov.u32 %index, %thread");
    }
    return "%index";
  }

  const char* any_index() {
    switch (below(4)) {
      case 0: line("mov.u32 %index, {}", below(threads_)); break;
      case 1: line("shr.u32 %index, %thread, {}", 1 + below(5)); break;
      case 2: line("rem.u32 %index, %value, {}", threads_); break;
      default: own_index();
    }
    return "%index";
  }

  /// Lanes pass values to their neighbours, which only `__syncwarp` orders.
  void trade(Array array, unsigned bytes) {
    access("st", array, bytes, "%thread");
    if (!slips()) line("bar.warp.sync -1");
    line("xor.b32 %index, %thread, 1");
    access("ld", array, bytes, "%index");
  }

  void update(Array array) {
    const bool is_usual = below(4) != 0;
    const char* operation =
        is_usual ? "add.u32" : one_of({"max.u32", "add.f32", "inc.u32", "xor.b32"});
    address(array, 4, any_index());
    const char* scope = array < Array::tile && slips() ? ".cta" : "";
    if (below(8) != 0 || holds_garbage(array))
      return line("@%guard red{}.{}.{} [{}], %value", scope, space(array), operation,
                  pointer(array));
    line("@%guard atom{}.{}.{} %value, [{}], %value", scope, space(array), operation,
         pointer(array));
  }

  /// Its values might differ from run to run, so nothing is made of them.
  [[nodiscard]] bool holds_garbage(Array array) const {
    return array == Array::output && is_careless_;
  }
  static const char* space(Array array) { return array < Array::tile ? "global" : "shared"; }

  static std::string pointer(Array array) {
    return fmt::format("%pointer{}", static_cast<int>(array));
  }

  void address(Array array, unsigned bytes, const char* index) {
    const char* base = bases[static_cast<int>(array)];
    const bool is_segmented = array < Array::tile && (array != Array::counters || below(2) == 0);
    line("mul.lo.u32 %segment, %block, {}", is_segmented ? threads_ * widest : 0);
    if (slips()) {
      const int segment = threads_ * widest;
      line("setp.eq.u32 %chosen, %block, {}", one_of({0U, blocks_ - 1, below(blocks_)}));
      line("@%chosen add.s32 %segment, %segment, {}",
           one_of({1, 16, -16, segment, segment, -segment, -segment, -3 * segment}));
    }
    line("mad.lo.u32 %segment, {}, {}, %segment", index, bytes);
    line("cvt.s64.s32 %at, %segment");
    // A pointer whose origin differs by lane.
    if (array == Array::input && below(3) == 0) {
      line("setp.lt.u32 %chosen, %thread, {}", below(threads_));
      line("selp.b64 %base, %input, %in_place, %chosen");
      base = "%base";
    }
    // Each array has a register of its own, so that its origin is known before the launch.
    line("add.u64 {}, %at, {}", pointer(array), base);
  }

  void access(std::string_view opcode, Array array, unsigned bytes, const char* index) {
    address(array, bytes, index);
    const std::string type =
        bytes > 4 ? fmt::format("v{}.u32", bytes / 4) : fmt::format("u{}", 8 * bytes);
    if (opcode == "st") {
      const char* values = bytes == 16  ? "{%value, %block, %value, %thread}"
                           : bytes == 8 ? "{%value, %block}"
                                        : "%value";
      return line("@%guard st.{}.{} [{}], {}", space(array), type, pointer(array), values);
    }
    line("mov.u32 %v0, 0");
    line("@%guard ld.{}.{} {}, [{}]", space(array), type,
         bytes == 16  ? "{%v0, %v1, %v2, %v3}"
         : bytes == 8 ? "{%v0, %v1}"
                      : "%v0",
         pointer(array));
    if (holds_garbage(array)) return line("mad.lo.u32 %value, %v0, 0, %value");
    line("mad.lo.u32 %value, %value, 31, %v0");
    if (bytes > 4 && below(2) == 0) line("@%guard add.u32 %value, %value, %v{}", bytes / 4 - 1);
  }

  std::mt19937_64 random_;
  bool is_careless_ = below(3) != 0;
  unsigned threads_ = one_of({32U, 40U, 64U, 96U, 256U});
  unsigned blocks_ = 2 + 2048 / threads_ + below(8);
  unsigned labels_ = 0;
  std::string body_;
};

}  // namespace

std::string random_accesses(std::uint64_t seed) { return Writer(seed).kernel(); }

}  // namespace ptxlab::test
