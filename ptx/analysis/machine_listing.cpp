// Annotates SASS that came with no PTX.
#include <fmt/core.h>

#include <algorithm>

#include "ptx/analysis/machine_code.hpp"
#include "ptx/analysis/source_map.hpp"
#include "ptx/image/sass.hpp"
#include "ptx/support/strings.hpp"
#include "ptx/syntax/signature.hpp"

namespace ptxlab::ir {
namespace {

struct SassMeaning {
  std::string_view stems;
  std::string_view class_name;
  std::string_view note;
};

// clang-format off
constexpr auto sass_meanings = std::to_array<SassMeaning>({
    {"LDG", "ld.global", "load from global"},       {"STG", "st.global", "store to global"},
    {"LDS", "ld.shared", "load from shared"},       {"STS", "st.shared", "store to shared"},
    {"LDL", "ld.local", "load from local"},         {"STL", "st.local", "store to local"},
    {"LD", "ld.generic", "load"},                   {"ST", "st.generic", "store"},
    {"LDC ULDC LDCU", "ld.param", "load a parameter or constant"},
    {"LDSM", "ld.shared", "load matrices"},         {"STSM", "st.shared", "store matrices"},
    {"LDGSTS", "copy", "copy from global to shared"},
    {"UTMALDG UTMASTG UTMAREDG UBLKCP", "copy", "start a bulk copy"},
    {"ATOM ATOMG ATOMS RED REDG", "atom", "atomic update"},
    {"BAR", "bar.sync", "block barrier"},           {"SYNCS", "sync", "use an mbarrier"},
    {"MEMBAR FENCE ERRBAR CCTL", "sync", "memory fence"},
    {"DEPBAR LDGDEPBAR WARPGROUP", "sync", "order asynchronous work"},
    {"BSSY BSYNC WARPSYNC BREAK", "sync", "let lanes rejoin"},
    {"FFMA DFMA HFMA2", "fma", "fused multiply-add"},
    {"FADD DADD HADD2", "float", "add floats"},     {"FMUL DMUL HMUL2", "float", "multiply floats"},
    {"FMNMX HMNMX2", "float", "least or greatest float"},
    {"MUFU", "math", "special function"},           {"FCHK", "math", "test for a rare path"},
    {"HMMA IMMA DMMA BMMA QMMA", "matrix", "multiply matrices, by warp"},
    {"HGMMA IGMMA QGMMA BGMMA", "matrix", "multiply matrices, by warpgroup"},
    {"IMAD UIMAD", "integer", "integer multiply-add"},
    {"IADD3 IADD UIADD3 VIADD", "integer", "add integers"},
    {"LEA ULEA", "integer", "shift and add"},       {"IABS", "integer", "absolute value"},
    {"IMNMX VIMNMX VIADDMNMX", "integer", "least or greatest integer"},
    {"LOP3 ULOP3 PLOP3 UPLOP3", "logic", "bitwise function of three inputs"},
    {"SHF USHF", "logic", "shift"},                 {"PRMT UPRMT", "logic", "pick bytes"},
    {"POPC FLO BREV", "logic", "count or reverse bits"},
    {"ISETP UISETP FSETP DSETP HSETP2 FSET", "compare", "compare"},
    {"SEL USEL FSEL", "compare", "choose by a predicate"},
    {"F2F F2I I2F I2I I2FP F2FP F2IP FRND", "convert", "convert"},
    {"MOV UMOV R2UR CS2R P2R R2P", "move", "copy"}, {"S2R S2UR", "move", "read a special register"},
    {"SHFL VOTE VOTEU MATCH REDUX", "warp", "exchange between lanes"},
    {"TEX TLD TLD4 SULD SUST", "texture", "use a texture or surface"},
    {"BRA BRX JMP", "branch", "jump"},              {"CALL", "call", "call"},
    {"RET", "exit", "return"},                      {"EXIT", "exit", "end the thread"}});
// clang-format on

const SassMeaning& meaning_of(const sass::Operation& operation) {
  static const auto by_stem = [] {
    std::map<std::string_view, const SassMeaning*> all;
    for (const SassMeaning& meaning : sass_meanings) {
      for (const std::string_view stem : split(meaning.stems, ' ')) all[stem] = &meaning;
    }
    return all;
  }();
  static constexpr SassMeaning other{"", "other", ""};
  const auto found = by_stem.find(operation.has("IMAD.MOV") ? "MOV" : operation.stem());
  return found != by_stem.end() ? *found->second : other;
}

}  // namespace

FunctionReport list_machine_code(const std::string& name, const MachineCode& code) {
  FunctionReport report{.name = name, .demangled = demangle(name), .resources = code.resources};
  report.is_machine_code = true;
  report.machine_instructions = code.sass.size();
  std::uint32_t spill_bytes = 0;
  for (const SassInstruction& instruction : code.sass) {
    const sass::Operation operation(instruction.text);
    const SassMeaning& meaning = meaning_of(operation);
    InstructionReport& row = report.instructions.emplace_back(
        InstructionReport{.line = static_cast<std::uint32_t>(report.instructions.size() + 1),
                          .text = instruction.text,
                          .class_name = std::string(meaning.class_name),
                          .note = std::string(meaning.note),
                          .source = instruction.source});
    if (const std::uint32_t bytes = operation.access_bytes(); bytes != 0)
      row.note += fmt::format(", {} B{}", bytes, instruction.is_spill ? ", for a spill" : "");
    if (instruction.is_spill && operation.stem() == "STL") spill_bytes += operation.access_bytes();
    if (!instruction.label.empty() && !instruction.label.starts_with(".text"))
      row.labels = {instruction.label};
    if (instruction.schedule) row.schedule = {*instruction.schedule};
    ++report.counts[row.class_name];
  }
  if (report.resources) report.resources->spill_bytes = spill_bytes;
  std::vector<std::uint32_t> open_ends;
  const auto loops = loops_in(code.sass);
  auto loop = loops.begin();
  for (std::uint32_t i = 0; i < report.instructions.size(); ++i) {
    while (!open_ends.empty() && open_ends.back() < i) open_ends.pop_back();
    for (; loop != loops.end() && (*loop)[0] == i; ++loop) {
      open_ends.push_back((*loop)[1]);
      report.loops.push_back({i, (*loop)[1], static_cast<std::uint32_t>(open_ends.size())});
    }
    report.instructions[i].loop_depth = open_ends.size();
    report.instructions[i].expected_executions = 1U
                                                 << 4 * std::min<std::size_t>(open_ends.size(), 5);
  }
  if (!report.instructions.empty()) report.blocks = {{0, report.machine_instructions}};
  choose_homes(report);
  return report;
}

}  // namespace ptxlab::ir
