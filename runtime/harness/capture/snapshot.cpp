#include "runtime/harness/capture/snapshot.hpp"

#include <algorithm>
#include <fstream>
#include <map>

#include "ptx/image/image.hpp"
#include "ptx/support/fail.hpp"
#include "ptx/support/strings.hpp"
#include "ptx/syntax/parser.hpp"
#include "runtime/harness/capture/padding.hpp"

namespace ptxlab::capture {
namespace {

constexpr std::uint64_t word_bytes = sizeof(std::uint64_t);

/// Every device address is also reserved in the host's address space. Asking that first spares the
/// driver a question for each word of data.
class AddressSpace {
 public:
  AddressSpace() {
    std::ifstream maps("/proc/self/maps");
    for (std::string line; std::getline(maps, line);) {
      const std::uint64_t end = std::stoull(line.substr(line.find('-') + 1), nullptr, 16);
      starts_[end] = std::stoull(line, nullptr, 16);
    }
  }

  [[nodiscard]] bool may_have(std::uint64_t word) const {
    if (word >> 32 == 0 || word >> 55 != 0) return false;
    // Above these bits, the CPU device may have tagged it.
    const std::uint64_t address = word & ((std::uint64_t{1} << 54) - 1);
    const auto range = starts_.lower_bound(address);
    return starts_.empty() || (range != starts_.end() && range->second <= address);
  }

 private:
  std::map<std::uint64_t, std::uint64_t> starts_;  ///< By their ends.
};

/// An address with the allocation that it is in.
using Root = std::pair<std::uint64_t, Extent>;

/// What lies within `reach` of each root, and a little before it.
std::vector<Extent> windows_around(const std::vector<Root>& roots, std::uint64_t reach) {
  std::vector<Extent> windows;
  for (const auto& [address, allocation] : roots) {
    const std::uint64_t back = reach / 16 / 512 * 512;
    const std::uint64_t first = address - std::min(address - allocation.address, back);
    const std::uint64_t end = address + std::min(allocation.end() - address, reach);
    if (!windows.empty() && windows.back().address >= allocation.address &&
        windows.back().end() >= first) {
      windows.back().bytes = end - windows.back().address;
    } else if (end != first) {
      windows.push_back({first, end - first});
    }
  }
  return windows;
}

std::uint64_t bytes_in(const std::vector<Extent>& extents) {
  std::uint64_t bytes = 0;
  for (const Extent& extent : extents) bytes += extent.bytes;
  return bytes;
}

class Snapshot {
 public:
  Snapshot(Capture& capture, const LiveMemory& memory, std::uint64_t limit)
      : capture_(capture), memory_(memory), room_(limit), padded_(padded_numbers(capture)) {}

  void add(const Extent& extent, std::string variable = {}) {
    numbers_[extent.address] = capture_.regions.size();
    Region& region = capture_.regions.emplace_back(
        Region{extent.address, std::move(variable), std::string(extent.bytes, '\0')});
    memory_.read(region.address, region.before);
    room_ -= std::min(room_, extent.bytes);
  }

  void follow_arguments() {
    std::vector<Root> roots;
    for_each_argument_word([&](const Pointer& /*place*/, std::uint64_t word) {
      if (region_at(word, 0)) return;
      if (const auto allocation = allocation_at(word)) roots.emplace_back(word, *allocation);
    });
    std::ranges::sort(roots, {}, &Root::first);
    std::uint64_t reach = std::uint64_t{1} << 62;
    const std::uint64_t whole = bytes_in(windows_around(roots, reach));
    while (reach > 512 && bytes_in(windows_around(roots, reach)) > room_) reach -= reach / 8;
    const std::vector<Extent> windows = windows_around(roots, reach);
    is_whole = bytes_in(windows) == whole;
    for (const Extent& window : windows) add(window);
    for_each_argument_word([&](Pointer place, std::uint64_t word) {
      const auto target = region_at(word, 1);
      if (target) capture_.argument_pointers.push_back({place.holder, *target, place.offset});
    });
  }

  void follow_memory() {
    // The regions grow meanwhile.
    for (std::uint32_t holder = 0; holder < capture_.regions.size(); ++holder) {
      const std::uint64_t size = capture_.regions[holder].before.size();
      for (std::uint64_t at = -capture_.regions[holder].address % word_bytes;
           at + word_bytes <= size; at += word_bytes) {
        const std::uint64_t word = word_at(capture_.regions[holder].before, at);
        if (!space_.may_have(word)) continue;
        if (!region_at(word, 0)) take_allocation_at(word);
        if (const auto target = region_at(word, 1))
          capture_.memory_pointers.push_back({holder, *target, at});
      }
    }
  }

  bool is_whole = true;

 private:
  void for_each_argument_word(const std::function<void(Pointer, std::uint64_t)>& visit) const {
    for (std::uint32_t i = 0; i < capture_.arguments.size(); ++i) {
      const std::string& bytes = capture_.arguments[i];
      for (std::uint64_t at = 0; at + word_bytes <= bytes.size(); at += word_bytes) {
        if (!padded_.contains({i, at})) visit({i, 0, at}, word_at(bytes, at));
      }
    }
  }

  /// With a `slack` of 1, the address of a region's end counts too.
  [[nodiscard]] std::optional<std::uint32_t> region_at(std::uint64_t address,
                                                       std::uint64_t slack) const {
    const auto next = numbers_.upper_bound(address);
    if (next == numbers_.begin()) return {};
    const std::uint32_t number = std::prev(next)->second;
    if (address >= capture_.regions[number].end() + slack) return {};
    return number;
  }

  [[nodiscard]] std::optional<Extent> allocation_at(std::uint64_t address) const {
    if (address == 0) return {};
    const std::optional<Extent> found = memory_.allocation_at(address);
    return found ? found : memory_.allocation_at(address - 1);
  }

  void take_allocation_at(std::uint64_t address) {
    if (left_out_ && address - left_out_->address < left_out_->bytes) return;
    const std::optional<Extent> found = allocation_at(address);
    if (!found) return;
    const auto next = numbers_.lower_bound(found->address);
    const bool is_taken = next != numbers_.end() && next->first < found->end();
    if (!is_taken && found->bytes <= room_) return add(*found);
    if (address == found->end()) return;
    left_out_ = found;
    is_whole = false;
  }

  Capture& capture_;
  const LiveMemory& memory_;
  std::uint64_t room_;
  std::set<std::pair<std::uint32_t, std::uint64_t>> padded_;
  AddressSpace space_;
  std::map<std::uint64_t, std::uint32_t> numbers_;  ///< Of the regions, by their addresses.
  std::optional<Extent> left_out_;
};

}  // namespace

std::vector<std::string> variables_of(const Capture& capture) {
  std::vector<std::string> names;
  if (capture.ptx.empty()) {
    ir::CubinSymbols symbols = ir::symbols_of_cubin(capture.cubin);
    names = std::move(symbols.variables);
    names.insert(names.end(), symbols.constants.begin(), symbols.constants.end());
    std::erase_if(names, [](const std::string& name) { return name.starts_with("_ZTV"); });
    return names;
  }
  for (const ir::Variable& variable : ir::parse(capture.ptx).variables) {
    const bool names_function = std::ranges::any_of(variable.initializers, [](const auto& each) {
      return each.value.kind == ir::Operand::Kind::function;
    });
    if (is_one_of(variable.space, ir::Space::global, ir::Space::constant) && !names_function)
      names.push_back(variable.name);
  }
  return names;
}

bool read_before(Capture& capture, const std::vector<Variable>& variables, const LiveMemory& memory,
                 std::uint64_t limit) {
  std::uint64_t variable_bytes = 0;
  for (const Variable& variable : variables) variable_bytes += variable.extent.bytes;
  if (variable_bytes > limit) {
    fail(ErrorKind::unsupported, "its module's variables take {}, which is over --capture-limit",
         count_of(variable_bytes, "byte"));
  }
  Snapshot snapshot(capture, memory, limit);
  for (const Variable& variable : variables) {
    if (variable.extent.bytes != 0) snapshot.add(variable.extent, variable.name);
  }
  snapshot.follow_arguments();
  snapshot.follow_memory();
  return snapshot.is_whole;
}

void read_after(Capture& capture, const LiveMemory& memory) {
  for (Region& region : capture.regions) {
    std::string after(region.before.size(), '\0');
    memory.read(region.address, after);
    if (after != region.before) region.after = std::move(after);
  }
}

}  // namespace ptxlab::capture
