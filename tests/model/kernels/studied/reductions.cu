// Reductions and scans.
#ifndef N
#define N 4194304
#endif
#ifndef BLOCK
#define BLOCK 256
#endif
#ifndef BLOCKS
#define BLOCKS 528
#endif

#include "../reduce.cuh"

// A tree in shared memory whose active threads are spread out.
// launch: -k sum_interleaved --grid N/BLOCK --block BLOCK --arg 'f32[N/BLOCK]' --arg 'f32[N]=1'
extern "C" __global__ void sum_interleaved(float* out, const float* __restrict__ in) {
  __shared__ float part[BLOCK];
  const unsigned t = threadIdx.x;
  part[t] = in[blockIdx.x * blockDim.x + threadIdx.x];
  __syncthreads();
  for (unsigned s = 1; s < blockDim.x; s *= 2) {
    if (t % (2 * s) == 0) part[t] += part[t + s];
    __syncthreads();
  }
  if (t == 0) out[blockIdx.x] = part[0];
}

// A grid-stride loop, then shuffles and one atomic a block.
// launch: -k dot_product --grid BLOCKS --block BLOCK --arg N/4 --arg 'f32[1]' --arg 'f32[N]=1'
//   --arg 'f32[N]=1'
extern "C" __global__ void dot_product(int n, float* out, const float4* __restrict__ a,
                                       const float4* __restrict__ b) {
  float sum = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    const float4 p = a[i], q = b[i];
    sum += p.x * q.x + p.y * q.y + p.z * q.z + p.w * q.w;
  }
  sum = block_sum(sum);
  if (threadIdx.x == 0) atomicAdd(out, sum);
}

// Blelloch's exclusive scan of each block's elements.
// launch: -k scan_by_tree --grid N/BLOCK/2 --block BLOCK --arg 'i32[N]' --arg 'i32[N]=1'
extern "C" __global__ void scan_by_tree(int* out, const int* __restrict__ in) {
  __shared__ int part[2 * BLOCK];
  const int t = threadIdx.x, base = blockIdx.x * 2 * BLOCK;
  part[t] = in[base + t];
  part[t + BLOCK] = in[base + t + BLOCK];
  int step = 1;
  for (int d = BLOCK; d > 0; d /= 2, step *= 2) {
    __syncthreads();
    if (t < d) part[step * (2 * t + 2) - 1] += part[step * (2 * t + 1) - 1];
  }
  if (t == 0) part[2 * BLOCK - 1] = 0;
  for (int d = 1; d <= BLOCK; d *= 2) {
    step /= 2;
    __syncthreads();
    if (t < d) {
      const int left = step * (2 * t + 1) - 1, right = left + step, held = part[left];
      part[left] = part[right];
      part[right] += held;
    }
  }
  __syncthreads();
  out[base + t] = part[t];
  out[base + t + BLOCK] = part[t + BLOCK];
}

// An inclusive scan of each block's elements, warp by warp.
// launch: -k scan_by_shuffles --grid N/BLOCK --block BLOCK --arg 'i32[N]' --arg 'i32[N]=1'
extern "C" __global__ void scan_by_shuffles(int* out, const int* __restrict__ in) {
  __shared__ int totals[32];
  const int i = blockIdx.x * blockDim.x + threadIdx.x, lane = threadIdx.x % 32,
            warp = threadIdx.x / 32;
  const int sum = warp_scan(in[i]);
  if (lane == 31) totals[warp] = sum;
  __syncthreads();
  if (warp == 0) totals[lane] = warp_scan(lane < BLOCK / 32 ? totals[lane] : 0);
  __syncthreads();
  out[i] = sum + (warp > 0 ? totals[warp - 1] : 0);
}
