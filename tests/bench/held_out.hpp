// Workloads that show whether a gain carries over to kernels that it was not tuned on. That holds
// only while whoever tunes the CPU device reads neither held_out.cpp nor kernels/held_out/. They
// have numbers for names, so that tables and file lists do not tell what they are.
#pragma once

#include <vector>

#include "tests/bench/workload.hpp"

namespace ptxlab::bench {

std::vector<Workload> held_out_rows();

}  // namespace ptxlab::bench
