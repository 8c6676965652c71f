// Happens-before through mbarriers, cluster barriers, and the waits for asynchronous work.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "runtime/instruments/check/findings.hpp"
#include "runtime/instruments/check/shadow.hpp"

namespace ptxlab::instruments {

class Agents {
 public:
  enum class Work : std::uint8_t { signalling_copy, bulk_read, bulk_write, product };
  struct Entry {
    Work work{};
    cpu::Mbarrier mbarrier;
    std::uint32_t done = 0;  ///< Phases that have completed, or groups that someone has waited for.
  };

  explicit Agents(std::uint64_t blocks) : first_(key_of(blocks, 0) * 32) {}

  Agent add(Work work, cpu::Mbarrier mbarrier = {});
  Entry& operator[](Agent agent) { return entries_[agent - first_]; }
  /// Notes that its work is done up to `time`, and gives that as knowledge.
  Knowledge finish(Agent agent, std::uint32_t time);

 private:
  Agent first_;
  std::vector<Entry> entries_;
};

/// What has arrived at a barrier, and what had when its latest phase completed.
struct Phases {
  Knowledge arrived;
  Knowledge completed;
};

struct MbarrierOrder : Phases {
  struct Wait {
    SiteId site = 0;
    std::uint32_t phases = 0;
  };

  Agent agent = 0;
  std::optional<Actor> latest_arrival;
  std::optional<Actor> latest_copy;
  std::map<std::uint32_t, Wait> latest_waits;  ///< By warp.
};

struct ClusterOrder {
  Phases barrier;
  /// The same as if no arrival were relaxed, which is enough to keep a block alive.
  Phases lifetimes;
  Knowledge fenced_for_proxy;  ///< The writes to shared memory that a `fence.proxy.async` follows.
};

/// Work that a thread or a warp closes in groups.
struct Groups {
  Agent reads = 0;
  Agent writes = 0;
  std::uint32_t commits = 0;
};

/// A block's part in all that.
struct BlockAsync {
  /// Where a tensor copy has put a box.
  struct Tile {
    Mark mark = 0;
    cpu::TensorBox box;
    std::uint64_t number = 0;  ///< Later copies have higher ones.
  };
  /// Work on the block's shared memory that its own threads do not do themselves.
  struct Use {
    Request request;
    cpu::Mask lanes = 0;
  };

  std::shared_ptr<ClusterOrder> cluster;
  std::map<std::uint32_t, MbarrierOrder> mbarriers;      ///< By address.
  std::map<std::uint32_t, Groups> bulk_groups;           ///< By thread.
  std::map<std::uint32_t, Groups> product_groups;        ///< By warp.
  std::map<std::uint64_t, Tile> tiles;                   ///< By their first address.
  std::map<std::pair<SiteId, std::uint64_t>, Use> uses;  ///< The latest of each agent or warp.
  std::uint64_t tiles_copied = 0;
  Knowledge known_at_exit;
  Actor last_exit;
};

}  // namespace ptxlab::instruments
