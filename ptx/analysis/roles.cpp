#include "ptx/analysis/roles.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "ptx/ir/effects.hpp"
#include "ptx/support/strings.hpp"

namespace ptxlab::ir {
namespace {

enum Task : std::uint8_t { copies_in = 1, multiplies = 2, copies_out = 4 };

unsigned task_of(const Instruction& instruction) {
  if (effects_of(instruction).unit == Unit::tensor) return multiplies;
  if (!is_async_copy(instruction)) return 0;
  return copies_to_shared(instruction) ? copies_in : copies_out;
}

std::string describe_tasks(unsigned tasks) {
  std::vector<std::string> parts;
  if ((tasks & copies_in) != 0) parts.emplace_back("copies into shared memory");
  if ((tasks & multiplies) != 0) parts.emplace_back("multiplies on the tensor cores");
  if ((tasks & copies_out) != 0) parts.emplace_back("copies out to global memory");
  return parts.empty() ? "neither copies nor multiplies" : join(parts, " and ");
}

}  // namespace

std::vector<WarpRole> find_roles(const Function& function, std::uint32_t parties,
                                 const std::function<bool(std::uint32_t, std::uint32_t)>& runs) {
  std::vector<std::uint32_t> workers;
  for (std::uint32_t i = 0; i < function.instructions.size(); ++i) {
    if (task_of(function.instructions[i]) != 0) workers.push_back(i);
  }
  std::map<unsigned, std::pair<std::vector<std::uint32_t>, std::set<std::uint32_t>>> by_tasks;
  for (std::uint32_t party = 0; party < parties; ++party) {
    std::vector<std::uint32_t> own = workers;
    std::erase_if(own, [&](std::uint32_t i) { return !runs(party, i); });
    unsigned tasks = 0;
    for (const std::uint32_t i : own) tasks |= task_of(function.instructions[i]);
    by_tasks[tasks].first.push_back(party);
    by_tasks[tasks].second.insert(own.begin(), own.end());
  }
  std::vector<WarpRole> roles;
  roles.reserve(by_tasks.size());
  for (const auto& [tasks, members] : by_tasks) {
    roles.push_back({(tasks & multiplies) != 0  ? "consumer"
                     : (tasks & copies_in) != 0 ? "producer"
                                                : "other",
                     members.first,
                     describe_tasks(tasks),
                     {members.second.begin(), members.second.end()}});
  }
  std::ranges::stable_partition(roles, [](const WarpRole& role) { return role.name != "other"; });
  const auto has = [&](std::string_view name) {
    return std::ranges::count(roles, name, &WarpRole::name) != 0;
  };
  return has("producer") && has("consumer") ? roles : std::vector<WarpRole>();
}

}  // namespace ptxlab::ir
