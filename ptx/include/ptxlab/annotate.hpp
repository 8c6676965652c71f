// Explains PTX from its text alone.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ptxlab/gpu_model.hpp"
#include "ptxlab/report.hpp"

namespace ptxlab {

struct SassInstruction {
  std::uint32_t ptx_line = 0;  ///< The line that it was made from; 0 if that is not known.
  std::string text;            ///< Such as "@P0 LDG.E.128 R4, [R2.64]".
  std::uint32_t address = 0;   ///< In bytes, from the start of its function.
  std::string label = {};      ///< That stands before it, if any.
  std::optional<SassSchedule> schedule = {};
  bool is_spill = false;                  ///< It stores or reloads a spilled register.
  std::optional<SourceLine> source = {};  ///< Only if it was disassembled without its PTX.
  std::vector<std::string> targets = {};  ///< The labels that an indirect branch may go to.
};

/// What ptxas and nvdisasm said about one function of the same PTX text.
struct MachineCode {
  std::optional<Resources> resources;
  std::vector<SassInstruction> sass;                ///< In address order; empty without nvdisasm.
  std::vector<Resources> with_more_registers = {};  ///< For a kernel that spills.
};

struct AnnotateOptions {
  std::string file_name = "<ptx>";  ///< For messages.
  /// The exact name of the one kernel to report, with the functions that it calls. Empty for all.
  std::string kernel;
  /// Without it, a kernel's `.reqntid` is used, or else a shape is assumed and stated.
  std::optional<std::array<std::uint32_t, 3>> block;
  std::optional<std::array<std::uint32_t, 3>> grid;
  std::uint32_t dynamic_shared_bytes = 0;
  /// The bits of the scalar arguments that are known, by position. Leave pointers empty.
  std::vector<std::optional<std::uint64_t>> arguments;
  /// The parameters' names in the source, by position, for addresses such as "x + 4*tid.x".
  std::vector<std::string> parameter_names;
  const GpuModel* gpu = nullptr;  ///< Null for `default_gpu_model()`.
  /// By function name. With it, advice leaves out what ptxas mends.
  std::map<std::string, MachineCode> machine_code;
  /// By position: true for a pointer to numbers, which has no fields to advise on.
  std::vector<bool> points_to_numbers;
  /// The members of struct parameters, by position and offset, for addresses such as "p.cols".
  std::map<std::pair<std::uint32_t, std::int64_t>, std::string> field_names;
  /// The number of rows that the source declares each shared array with, by its plain name.
  std::map<std::string, std::uint64_t> array_rows;
};

/// Parses and analyses `ptx`. Throws `Error` if it is not valid or has no such kernel.
Report annotate(std::string_view ptx, const AnnotateOptions& options = {});

}  // namespace ptxlab
