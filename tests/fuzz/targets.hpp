// What the fuzzers call. Each must return, or throw a `ptxlab::Error`, whatever its input.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "ptxlab/error.hpp"

namespace ptxlab::fuzz {

using Target = void (*)(std::string_view input);

void ptx(std::string_view input);
void edit(std::string_view input);
void image(std::string_view input);
void npy(std::string_view input);
void arguments(std::string_view input);
void tool_output(std::string_view input);
void costs(std::string_view input);
void module(std::string_view input);
void capture(std::string_view input);

/// False if the input was refused.
template <class Action>
bool accepts(const Action& action) {
  try {
    action();
    return true;
  } catch (const Error&) {
    return false;
  }
}

/// Fails with what no caller takes for a refusal.
inline void require(bool holds, const std::string& property) {
  if (!holds) throw std::logic_error("it does not hold that " + property);
}

}  // namespace ptxlab::fuzz
