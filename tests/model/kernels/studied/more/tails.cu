// Small grids, and grids whose last wave is nearly empty.
#ifndef BLOCK
#define BLOCK 256
#endif
#ifndef N
#define N 262144
#endif

#include "../../reduce.cuh"

// One block sums a whole array.
// launch: -k sum_in_one_block --grid 1 --block BLOCK --arg N --arg 'f32[1]' --arg 'f32[N]=1'
extern "C" __global__ void sum_in_one_block(int n, float* out, const float* __restrict__ in) {
  float sum = 0;
  for (int i = threadIdx.x; i < n; i += blockDim.x) sum += in[i];
  sum = block_sum(sum);
  if (threadIdx.x == 0) *out = sum;
}

// One warp scans an array, 32 elements at a time.
// launch: -k running_totals --grid 1 --block 32 --arg N --arg 'i32[N]' --arg 'i32[N]=1'
extern "C" __global__ void running_totals(int n, int* out, const int* in) {
  int carry = 0;
  for (int i = threadIdx.x; i < n; i += 32) {
    const int sum = carry + warp_scan(in[i]);
    out[i] = sum;
    carry = __shfl_sync(~0u, sum, 31);
  }
}
