#include "tests/cpu/random_kernel.hpp"

#include <fmt/format.h>

#include <random>
#include <vector>

namespace ptxlab::test {
namespace {

// In a pattern, `$r`, `$x`, `$f`, `$d`, `$h` and `$p` are registers of 32 bits, 64 bits, float,
// double, 16 bits and a predicate. `$R` may also be a number, `$k` is one, and `<a|b>` is a choice.
using Patterns = std::vector<const char*>;

const Patterns index_arithmetic = {
    "mov.u32 $r, "
    "<%tid.x|%tid.x|%tid.y|%tid.z|%laneid|%ctaid.x|%ntid.x|%warpid|%lanemask_lt|thread|$k>;",
    "<add|sub|mul.lo|min|max>.<s32|u32> $r, $r, $R;",
    "mad.lo.s32 $r, $r, $R, $r;",
    "<and|or|xor>.b32 $r, $r, $R;",
    "<shl.b32|shr.u32|shr.s32> $r, $r, <1|2|3|4|5|31|32|$r>;",
    "<div|rem>.<u32|s32> $r, $r, <2|16|32|3|$R>;",
    "<not.b32|neg.s32|abs.s32|mov.b32> $r, $r;",
    "bfe.<u32|s32> $r, $r, <0|2|4|30|$r>, <0|1|5|8|$r>;",
    "bfi.b32 $r, $r, $r, <0|4|5|30|$r>, <0|3|27|$r>;",
    "mul.wide.<s32|u32> $x, $r, $R;",
    "cvt.<s64.s32|u64.u32> $x, $r;",
    "cvt.u32.u64 $r, $x;",
    "<add|sub|mul.lo>.s64 $x, $x, <$x|$k>;",
    "<shl.b64|shr.u64|shr.s64> $x, $x, <2|5|32|$r>;",
    "<and|or>.b64 $x, $x, <$x|$k>;",
    "setp.<eq|ne|lt|le|gt|ge>.<s32|u32> $p, $r, $R;",
    "setp.<eq|lt|ge>.<s64|u64> $p, $x, <$x|$k>;",
    "selp.b32 $r, $R, $R, $p;",
    "selp.b64 $x, $x, $x, $p;",
    "<and|or|xor>.pred $p, $p, $p;",
};

// Registers soon stop being affine, so these make a fresh index in `i`, and then use it.
const Patterns index_steps = {
    "<add|add|sub|mul.lo>.s32 i, i, $k;",
    "mov.u32 j, <%ctaid.x|%tid.y|%tid.x|%warpid|r4>; mad.lo.s32 i, j, <1|16|32|33|r4>, i;",
    "<and|or|xor>.b32 i, i, $k;",
    "<shl.b32|shr.u32|shr.s32> i, i, <1|2|3|4|5|31>;",
    "<div|rem>.<u32|s32> i, i, <2|16|32>;",
    "<and.b32 j, i, -32|shr.s32 j, i, 5; shl.b32 j, j, 5|shr.u32 j, i, 4; mul.lo.s32 j, j, 48>;"
    "sub.s32 i, i, j;",
    "<cvt.s32.s8|cvt.u32.u8|cvt.s32.s16|not.b32|neg.s32> i, i;",
};

const Patterns index_uses = {
    "",
    "setp.<lt|le|gt|ge|eq>.<s32|u32> q, <i, $k|$k, i|i, 48|i, 47>; selp.u32 i, 1, 2, q;",
    "<cvt.s64.s32 a, i|cvt.u64.u32 a, i|mul.wide.s32 a, i, 12|mul.wide.u32 a, i, -8>;"
    "<add.s64|or.b64|and.b64|xor.b64> a, a, $k; <shr.u64|shr.s64|shl.b64> a, a, <0|1|5>; mov.b64 "
    "{i, j}, a;"
    "mad.lo.u32 i, j, 7, i;",
    "<mul.wide.s32|mul.wide.u32> a, i, 4; setp.lt.u64 q, a, 60000; add.u64 a, a, input; @q "
    "ld.global.u32 i, [a];",
    // The lanes of a warp lie on both sides of where the index wraps around.
    "add.u32 i, i, 0x7ffffff0; mul.wide.s32 a, i, 1; add.s64 a, a, <0x80000000|-2147483000>;"
    "setp.lt.u64 q, a, 60000; add.u64 a, a, input; @q ld.global.u8 i, [a];",
};

const Patterns other_arithmetic = {
    "mul.hi.<s32|u32> $r, $r, $R;",
    "<mul.hi|div|rem|min>.<s64|u64> $x, $x, $x;",
    "<popc|clz|brev>.b32 $r, $r;",
    "<popc|clz>.b64 $r, $x;",
    "shf.<l|r>.<wrap|clamp>.b32 $r, $r, $r, $R;",
    "prmt.b32 $r, $r, $r, <0x3120|0x7531|0x9a01|$r>;",
    "lop3.b32 $r, $r, $r, $r, <0x96|0xe8|0x1b>;",
    "<add|sub>.cc.u32 $r, $r, $r; <addc|subc>.u32 $r, $r, $R;",
    "sad.s32 $r, $r, $r, $r;",
    "mov.b64 $x, {$r, $r};",
    "mov.b64 {r0, r1}, $x;",
    "cvt.u16.u32 $h, $r;",
    "cvt.s32.<s16|u16|s8|u8> $r, $h;",
    "<add|mul.lo|mul.hi|min|div|rem>.<s16|u16> $h, $h, $h;",
    "shr.<s16|u16> $h, $h, <3|$r>;",
    "mul.wide.<s16|u16> $r, $h, $h;",
    "setp.lt.<s16|u16> $p, $h, $h;",
    "<add|sub|mul|div><.rn|.rn|.rn|.rz|.rm|.rp><|||.ftz>.f32 $f, $f, $f;",
    "fma<.rn|.rn|.rm><||.ftz><||.sat>.f32 $f, $f, $f, $f;",
    "<min|max|copysign|div.approx>.f32 $f, $f, <$f|0f00000000|0f3F800000>;",
    "<abs|neg|sqrt.rn|rcp.rn|rsqrt.approx|ex2.approx|lg2.approx|sin.approx|cos.approx|tanh.approx>."
    "f32 $f, $f;",
    "<add.rn|sub.rn|mul.rn|mul.rz|div.rn|min|max>.f64 $d, $d, $d;",
    "<add.f16|mul.bf16|sub.sat.f16|max.f16> $h, $h, $h;",
    "<mul.f16x2 $r|fma.rn.f16x2 $r, $r|fma.rn.bf16x2 $r, $r>, $r, $r;",
    "fma.rn.f64 $d, $d, $d, $d;",
    "<abs|neg|sqrt.rn|rsqrt.approx|mov>.f64 $d, $d;",
    "setp.<eq|ne|lt|ge|ltu|neu|num|nan>.f32 $p, $f, $f;",
    "setp.<le|gtu|equ>.f64 $p, $d, $d;",
    "selp.f32 $f, $f, $f, $p;",
    "mov.b32 <$f, $r|$r, $f|$f, $f>;",
    "mov.b64 <$d, $x|$x, $d>;",
    "cvt.rn.<f32.s32 $f, $r|f32.u32 $f, $r|f32.u64 $f, $x|f64.s32 $d, $r|f64.u64 $d, $x|f32.f64 "
    "$f, $d>;",
    "cvt<.rzi|.rni|.rmi>.<s32.f32 $r, $f|u32.f32 $r, $f|s64.f32 $x, $f|u32.f64 $r, $d|u64.f64 $x, "
    "$d>;",
    "cvt<.rzi|.rni|.rpi>.<f32.f32 $f, $f|f64.f64 $d, $d>;",
    "cvt.<f64.f32 $d, $f|sat.f32.f32 $f, $f|rn.f16.f32 $h, $f|rn.bf16.f32 $h, $f|f32.f16 $f, "
    "$h|f32.bf16 $f, $h>;",
};

const Patterns accesses = {
    // The address is legal only under its guard.
    "mov.u32 i, $r; setp.lt.u32 q, i, 4096; <mul.wide.s32|mul.wide.u32> a, i, 16; add.u64 a, a, "
    "input;"
    "@q ld<.global|.global|><.u32 $r|.s8 $r|.u16 $h|.f32 $f|.f64 $d|.v2.u32 {r2, r3}|.v4.f32 {f0, "
    "f1, f2, f3}>, [a];",
    "and.b32 i, $r, 8191; mad.wide.u32 a, i, <4|4|8>, input; ld.global.<u32 $r|f32 $f>, [a];",
    "add.u32 i, thread, <0|1|33>; mad.wide.s32 a, i, 4, input; ld.global.<u32 $r|f32 $f>, [a];",
    "mov.u32 i, <%ctaid.x|%tid.y|$r>; and.b32 i, i, 63; mad.wide.u32 a, i, 512, input; "
    "ld.global.u32 $r, [a+8];"
    "ld.global.f32 $f, [a]; ld.global.v2.u16 {h0, h1}, [a+100];",
    // Each lane walks along a row of its own.
    "and.b32 i, <thread|$r>, 255; mad.wide.u32 a, i, <16|24|128>, input;"
    "<ld.global.u32 r2, [a]; ld.global.f32 $f, [a+4]; ld.global.u32 r3, [a+8]"
    "|ld.global.f64 d0, [a+8]; ld.global.f64 d1, [a+16]"
    "|ld.global.s8 r2, [a+1]; ld.global.u8 r3, [a+2]; ld.global.s8 r5, [a+3]>;",
    "sub.s32 i, thread, <1|5>; max.s32 i, i, 0; min.s32 i, i, <40|500>; shr.u32 i, i, <0|0|1>;"
    "mad.wide.s32 a, i, 8, input; ld.global.<u32 $r|f64 $d|v2.f32 {f0, f1}|u8 $r>, [a];",
    "mad.wide.u32 a, thread, 1, input; ld.global.<u8|s8> $r, [a+3];",
    "mad.wide.u32 a, thread, 4, columns; st.global.<u32 [a], $r|f32 [a], $f|u16 [a+2], $h|u8 "
    "[a+1], $r>;",
    "st<.global|>.<u32 [own+128], $r|f64 [own+136], $d|v2.f32 [own+144], {$f, $f}|v4.u32 "
    "[own+160], {$r, $r, $r, $r}>;",
    "and.b32 i, <$r|$r|$k>, 56; mov.u32 j, frame; add.u32 i, i, j;"
    "<st.local.u32 [i], $r|st.local.u8 [i+5], $r|st.local.f64 [i], $d|ld.local.u32 $r, "
    "[i+4]|ld.local.u64 $x, [i]"
    "|ld.local.s16 $r, [i+2]|ld.local.v2.f32 {f0, f1}, [i]>;",
    "and.b32 i, $r, 12; mov.u32 j, table; add.u32 i, i, j; ld.const.u32 $r, [i];",
    "and.b32 i, $r, 28; mov.u32 j, totals; add.u32 i, i, j; <red.shared.add.u32 "
    "[i]|atom.shared.add.u32 _, [i]>, $r;",
};

const Patterns calls = {
    "call ($r), scramble, ($r, $r);",
    "and.b32 i, $r, 3; call ($r), recur, (i);",
};

const Patterns with_whoever_is_there = {
    "activemask.b32 $r;",
    "activemask.b32 i; <vote.sync.ballot.b32 $r, $p|shfl.sync.bfly.b32 $r, $r, 1, "
    "31|redux.sync.add.u32 $r, $r>, i;",
};

const Patterns with_the_block = {
    "shfl.sync.<up|down|bfly|idx>.b32 <$r, $r|$f, $f|r0$|p0, $r>, <1|5|$r>, "
    "<0|31|31|0x181f|0x1000>, -1;",
    "vote.sync.<ballot.b32 $r|any.pred $p|all.pred $p|uni.pred $p>, $p, -1;",
    "st.shared.u32 [cell], $r; bar.sync 0; rem.u32 i, $r, threads; mov.u32 j, cells; mad.lo.u32 i, "
    "i, 4, j;"
    "ld.shared.u32 $r, [i]; bar.sync 0;",
    "st.shared.f32 [cell], $f; bar.sync 0; setp.ne.u32 q, inner, 0; @q ld.shared.f32 $f, "
    "[cell+-4]; bar.sync 0;",
    "bar.red.<popc.u32 $r|or.pred $p>, <0|1>, $p;",
    "{ spin: atom.shared.cas.b32 i, [lock], 0, 1; setp.ne.u32 q, i, 0; @q bra spin;"
    "ld.volatile.shared.u32 i, [lock+4]; add.u32 i, i, $r; st.volatile.shared.u32 [lock+4], i;"
    "atom.shared.exch.b32 i, [lock], 0; } bar.sync 0; ld.shared.u32 $r, [lock+4]; bar.sync 0;",
};

constexpr const char* frame = R"(.version 8.0
.target sm_90
.address_size 64
.const .u32 table[4] = {{7, 0, -1, 0x7fc00001}};
.func (.reg .b32 out) scramble(.reg .b32 u, .reg .b32 v) {{
  .reg .pred q;
  setp.lt.u32 q, u, v;  add.u32 out, u, 3;  @q ret;  xor.b32 out, u, v;  ret;
}}
.func (.reg .b32 out) recur(.reg .b32 n) {{
  .reg .pred q;  .reg .b32 m;
  mov.u32 out, 1;  setp.eq.u32 q, n, 0;  @q ret;
  sub.u32 m, n, 1;  call (m), recur, (m);  mad.lo.u32 out, m, 5, n;  ret;
}}
.entry kernel(.param .u64 in, .param .u64 out) {{
  .reg .b32 r<6>, n<4>, i, j, sum, inner, thread, threads, cell;
  .reg .b64 x<3>, a, input, own, columns;
  .reg .f32 f<4>;  .reg .f64 d<2>;  .reg .b16 h<2>;  .reg .pred p<3>, q;
  .shared .align 8 .u32 cells[1024], totals[8], lock[2];
  .local .align 8 .b8 frame[64];
  mov.u32 i, %tid.z;  mov.u32 j, %ntid.y;  mov.u32 inner, %tid.y;  mad.lo.u32 inner, i, j, inner;
  mov.u32 i, %tid.x;  mov.u32 j, %ntid.x;  mad.lo.u32 inner, inner, j, i;
  mov.u32 threads, {threads};  mov.u32 i, %ctaid.x;  mad.lo.u32 thread, i, threads, inner;
  ld.param.u64 input, [in];  ld.param.u64 columns, [out];
  mad.wide.u32 own, thread, 192, columns;  add.u64 own, own, {columns};
  mov.u32 i, cells;  mad.lo.u32 cell, inner, 4, i;  st.shared.u32 [cell], thread;
  st.shared.v2.u32 [lock], {{0, 0}};
  mov.u32 i, 0;
  clear: st.local.u64 frame[i], 0;
  add.u32 i, i, 8;  setp.lt.u32 q, i, 64;  @q bra clear;
  st.shared.v2.u32 [totals], {{0, 0}};  st.shared.v2.u32 [totals+8], {{0, 0}};
  bar.sync 0;
  mov.u32 r0, thread;  mov.u32 r1, %tid.x;  mov.u32 r2, %tid.y;  mov.u32 r3, %ctaid.x;
  ld.global.u32 r4, [input];  cvt.rn.f32.u32 f0, thread;  cvt.rn.f64.u32 d0, inner;
  mad.wide.u32 a, thread, 8, input;  ld.global.v2.f32 {{f1, f2}}, [a];  ld.global.f64 d1, [a];
{body}
  bar.sync 0;  ld.shared.u32 i, [totals+4];  st.global.u32 [own+120], i;
finish:
  st.global.v4.u32 [own], {{r0, r1, r2, r3}};  st.global.v2.u32 [own+16], {{r4, r5}};
  st.global.v2.u16 [own+24], {{h0, h1}};  st.global.v4.f32 [own+32], {{f0, f1, f2, f3}};
  st.global.v2.f64 [own+48], {{d0, d1}};  st.global.v2.u64 [own+64], {{x0, x1}};
  st.global.u64 [own+80], x2;  st.global.u32 [own+92], sum;
  @p0 st.global.u8 [own+88], 1;  @p1 st.global.u8 [own+89], 1;  @p2 st.global.u8 [own+90], 1;
}}
)";

class Writer {
 public:
  explicit Writer(std::uint32_t seed) : random_(seed) {}

  unsigned below(std::size_t limit) { return random_() % limit; }

  /// `together` means that all the block's threads come here alike.
  std::string statements(unsigned depth, bool together, const std::string& loop = {}) {
    std::string text;
    for (unsigned count = depth == 0 ? 12 + below(20) : 1 + below(7); count != 0; --count) {
      text += statement(depth, together, loop) + "\n";
      // Most values are overwritten before the end, so some go into a checksum on the way.
      if (below(3) == 0) text += fresh_index() + "mad.lo.u32 sum, sum, 33, i;\n";
      if (below(3) == 0)
        text += expand(
            "<mov.b32 i, $r|mov.b32 i, $f|mov.b64 {j, i}, $x|selp.u32 i, 1, 0, $p>; mad.lo.u32 "
            "sum, sum, 33, i;\n");
    }
    return text;
  }

 private:
  std::string number() {
    constexpr std::array<std::int64_t, 18> numbers = {
        0, 1, 2, 3, 4, 7, 8, 15, 16, 31, 32, 64, -1, -4, -32, 255, 0x7ffffff0, 0x80000000};
    return std::to_string(numbers[below(numbers.size())]);
  }

  std::string expand(std::string_view pattern) {
    std::string text;
    for (std::size_t at = 0; at < pattern.size(); ++at) {
      if (pattern[at] == '<') {
        const std::size_t end = pattern.find('>', at);
        std::vector<std::string> choices(1);
        for (++at; at < end; ++at) {
          if (pattern[at] == '|' && pattern[at - 1] != '$') {
            choices.emplace_back();
          } else {
            choices.back() += pattern[at];
          }
        }
        text += expand(choices[below(choices.size())]);
      } else if (pattern[at] != '$') {
        text += pattern[at];
      } else if (const char kind = pattern[++at]; kind == 'k' || (kind == 'R' && below(2) == 0)) {
        text += number();
      } else if (kind == '|') {
        text += kind;
      } else {
        const std::size_t which = std::string_view("rRxfdhp").find(kind);
        text +=
            fmt::format("{}{}", "rrxfdhp"[which], below(std::array{6, 6, 3, 4, 2, 2, 3}[which]));
      }
    }
    return text;
  }

  std::string one_of(const Patterns& patterns) { return expand(patterns[below(patterns.size())]); }
  std::string fresh_index() {
    std::string text = expand("mov.u32 i, <%tid.x|%tid.x|%tid.y|%laneid|inner|thread>;");
    for (unsigned steps = below(4); steps != 0; --steps) text += one_of(index_steps);
    return text + one_of(index_uses);
  }
  std::string label() { return fmt::format("L{}", labels_++); }

  std::string statement(unsigned depth, bool together, const std::string& loop) {
    const unsigned roll = below(100);
    if (roll < 36) return (below(8) == 0 ? expand("@<|!>$p ") : "") + one_of(index_arithmetic);
    if (roll < 56) return (below(8) == 0 ? expand("@<|!>$p ") : "") + one_of(other_arithmetic);
    if (roll < 70) return one_of(accesses);
    if (roll < 78) return one_of(together ? with_the_block : with_whoever_is_there);
    if (roll < 80) return expand(below(4) == 0 ? calls[1] : calls[0]);
    if (roll < 82) return expand("and.b32 i, $r, 15; setp.eq.u32 q, i, 9; @q <bra finish|exit>;");
    if (roll < 86 && !loop.empty()) return expand("@<|!>$p bra <next|end>") + loop + ";";
    if (depth == 3) return one_of(index_arithmetic);

    const std::string name = label();
    const bool uniform = together && below(2) == 0;
    const std::string source =
        uniform ? expand("mov.u32 i, <%ctaid.x|$k>;") : expand("mov.u32 i, $r;");
    if (roll < 93) {
      const std::string test =
          uniform ? source + "setp.eq.u32 q, i, 1;" : expand("setp.<lt|ge|ne>.s32 q, $r, $R;");
      const std::string first = statements(depth + 1, uniform, uniform ? "" : loop);
      const std::string second =
          below(2) == 0 ? statements(depth + 1, uniform, uniform ? "" : loop) : "";
      return fmt::format("{1} @q bra else{0};\n{2} bra end{0};\nelse{0}:\n{3}end{0}:", name, test,
                         first, second);
    }
    if (roll < 94) {
      const std::string first = statements(3, false, loop);
      return fmt::format(
          "{1} and.b32 i, i, 1; list{0}: .branchtargets a{0}, b{0}; brx.idx i, list{0};\na{0}: {2} "
          "b{0}:",
          name, source, first);
    }
    // Some divergent loops are also entered in their middle.
    const std::string entry = !uniform && below(8) == 0 ? expand("@$p bra next") + name + ";" : "";
    return fmt::format(
        "{1} and.b32 n{2}, i, 3; {4}\ntop{0}:\n{3}next{0}: sub.s32 n{2}, n{2}, 1; setp.ge.s32 q, "
        "n{2}, 0;"
        " @q bra top{0};\nend{0}:",
        name, source, depth, statements(depth + 1, uniform, uniform ? "" : name), entry);
  }

  std::mt19937 random_;
  unsigned labels_ = 0;
};

}  // namespace

RandomKernel random_kernel(std::uint32_t seed) {
  const std::array<Dim3, 12> blocks = {
      {32, 64, 128, 1, 19, 70, {16, 4}, {8, 8}, {32, 3}, {16, 3}, {4, 4, 4}, {5, 7, 2}}};
  Writer writer(seed);
  RandomKernel kernel{.grid = 3, .block = blocks[writer.below(blocks.size())]};
  kernel.ptx = fmt::format(frame, fmt::arg("threads", kernel.block.volume()),
                           fmt::arg("columns", 64 * kernel.grid.x * kernel.block.volume()),
                           fmt::arg("body", writer.statements(0, true)));
  return kernel;
}

}  // namespace ptxlab::test
