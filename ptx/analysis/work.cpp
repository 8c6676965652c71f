#include "ptx/analysis/work.hpp"

#include "ptx/support/strings.hpp"

namespace ptxlab::ir {
namespace {

/// A warp's tensor core takes about as long over 512 terms as the warp does to issue an
/// instruction.
double weight_of_product(const InstructionReport& row) {
  if (row.class_name != "matrix" || !contains(row.text, "mma") || contains(row.text, ".load") ||
      contains(row.text, ".store"))
    return 0;
  for (const std::string_view word : split(row.text, '.')) {
    const std::string sizes =
        replace_all(replace_all(word.substr(word.empty() ? 0 : 1), "n", " "), "k", " ");
    const std::vector<std::string_view> parts = split(sizes, ' ');
    double terms = word.starts_with('m') && parts.size() == 3 ? 1 : 0;
    for (const std::string_view part : parts) terms *= parse_number<unsigned>(part).value_or(0);
    if (terms != 0) return terms / 512 / (contains(row.text, "wgmma") ? 4 : 1);
  }
  return 0;
}

}  // namespace

double work_of(const InstructionReport& instruction) {
  const double product = weight_of_product(instruction);
  if (const auto& counted = instruction.counted)
    return static_cast<double>(counted->work()) + product * counted->executions;
  const std::optional<AccessPrediction>& access = instruction.predicted.access;
  if (!access) return instruction.expected_executions * (1 + product);
  const double part = access->merged_bytes != 0 ? 1.0 * access->bytes / access->merged_bytes : 1;
  return instruction.expected_executions * part *
         (1 + access->sectors.value_or(0) + access->wavefronts.value_or(0));
}

}  // namespace ptxlab::ir
