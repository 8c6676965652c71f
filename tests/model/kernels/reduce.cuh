// Reductions over a warp and a block, which kernels of several families use.
#pragma once

__device__ float warp_sum(float x) {
  for (int d = 16; d > 0; d /= 2) x += __shfl_xor_sync(~0u, x, d);
  return x;
}

__device__ int warp_scan(int x) {
  for (int d = 1; d < 32; d *= 2) {
    const int before = __shfl_up_sync(~0u, x, d);
    if (threadIdx.x % 32 >= d) x += before;
  }
  return x;
}

// Every thread receives the sum.
__device__ float block_sum(float x) {
  __shared__ float parts[32];
  const int lane = threadIdx.x % 32;
  x = warp_sum(x);
  if (lane == 0) parts[threadIdx.x / 32] = x;
  __syncthreads();
  x = warp_sum(lane < blockDim.x / 32 ? parts[lane] : 0);
  __syncthreads();
  return x;
}
