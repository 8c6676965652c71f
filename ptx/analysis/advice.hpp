// Turns predictions into advice.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "ptx/analysis/families.hpp"
#include "ptx/ir/warpgroup_product.hpp"
#include "ptxlab/timing_parameters.hpp"

namespace ptxlab::ir {

/// Gathers advice, merges what has the same fix on the same source line, and ranks it.
class Advisor {
 public:
  explicit Advisor(FunctionReport& report) : report_(report) {}

  /// `waste` is what one execution loses, in sectors, wavefronts or the like. Loops multiply it.
  void add(Advice advice, double waste);

  /// Moves the advice into the report.
  void finish();

  [[nodiscard]] FunctionReport& report() const { return report_; }

 private:
  struct Weighted {
    Advice advice;
    double weight = 0;
    double worst = 0;  ///< The highest waste among those merged.
  };

  FunctionReport& report_;
  std::vector<Weighted> entries_;
  std::map<std::tuple<std::string, std::string, std::string>, std::size_t> places_;
};

void advise_on_memory(const Subject& subject, const Traffic& traffic,
                      const std::vector<Family>& families, Advisor& advisor);

/// On each `wgmma`: its shape, its operands' layout, and what ptxas made of it.
void advise_on_products(const Subject& subject, Advisor& advisor);
/// On loops of `wgmma` that leave the tensor cores idle. It needs the report's occupancy.
void advise_on_pipelines(const Subject& subject, const Traffic& traffic, Advisor& advisor);
/// The cycles for which a product keeps an SM's tensor cores busy.
double tensor_cycles(const WarpgroupProduct& product, const TimingParameters& timing);

/// Fills in each instruction's `live_registers`.
void count_live_registers(const Subject& subject, FunctionReport& report);

/// These also fill in the predictions of the instructions concerned.
void inspect_branches(const Subject& subject, const Traffic& traffic, Advisor& advisor);
void inspect_barriers(const Subject& subject, const Traffic& traffic, Advisor& advisor);
void inspect_arithmetic(const Subject& subject, Advisor& advisor);
void inspect_asynchronous_work(const Subject& subject, FunctionReport& report);

/// Whether any SASS of the row has an opcode that starts with `prefix` and contains `suffix`.
bool has_sass(const InstructionReport& row, std::string_view prefix, std::string_view suffix = {});

}  // namespace ptxlab::ir
