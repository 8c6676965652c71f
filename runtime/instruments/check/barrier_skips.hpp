// Finds lanes that have gone round a barrier at which the rest of their warp waits.
//
// By then they have exited, and a barrier does not wait for threads that have. So what they did
// last must tell a plain `return` from a branch round the barrier, or from a loop that they left.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "runtime/instruments/check/findings.hpp"

namespace ptxlab::instruments {

/// By `SiteId`: the branches that test the own condition of a loop that holds a barrier.
std::vector<bool> find_loop_tests(const InlinedKernel& code);

class BarrierSkips {
 public:
  BarrierSkips(const InlinedKernel& code, Findings& findings) : code_(code), findings_(findings) {}

  void start(std::uint32_t warps);
  /// They wrote to shared or global memory, or printed.
  void on_work(std::uint32_t warp, SiteId site, cpu::Mask lanes);
  void on_loop_test(std::uint32_t warp, SiteId site, cpu::Mask arrived, cpu::Mask taken);
  void on_arrival(const cpu::SyncEvent& event, SiteId barrier);
  /// Whether unrolling has made these two from one barrier.
  bool are_copies(SiteId a, SiteId b);

 private:
  struct Warp {
    cpu::Mask worked = 0;  ///< The lanes that have a `work`, since the warp's latest barrier.
    cpu::Mask tested = 0;
    cpu::Mask took_branch = 0;
    std::optional<SiteId> barrier;  ///< The latest.
    cpu::Row32 work{};
    cpu::Row32 test{};
  };

  bool reaches(SiteId from, SiteId to);
  bool lies_beyond(SiteId work, SiteId barrier);
  bool leaves_loop(SiteId test, bool is_taken, SiteId barrier);

  const InlinedKernel& code_;
  Findings& findings_;
  std::vector<Warp> warps_;
  std::map<std::pair<SiteId, SiteId>, bool> reaches_;
  std::map<SiteId, std::vector<SiteId>> copies_;
};

}  // namespace ptxlab::instruments
