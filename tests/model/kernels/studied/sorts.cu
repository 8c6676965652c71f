// Kernels that sort short runs, or take one step of a long sort.
#ifndef N
#define N 1048576
#endif
#ifndef BLOCK
#define BLOCK 256
#endif
#ifndef RUN
#define RUN 16
#endif

// Sorts twice BLOCK keys in shared memory.
// launch: -k bitonic_shared --grid N/BLOCK/2 --block BLOCK --arg 'u32[N]' --arg 'u32[N]=rand'
extern "C" __global__ void bitonic_shared(unsigned* out, const unsigned* __restrict__ in) {
  __shared__ unsigned keys[2 * BLOCK];
  const int t = threadIdx.x, base = blockIdx.x * 2 * BLOCK;
  keys[t] = in[base + t];
  keys[t + BLOCK] = in[base + t + BLOCK];
  for (int size = 2; size <= 2 * BLOCK; size *= 2) {
    for (int gap = size / 2; gap > 0; gap /= 2) {
      __syncthreads();
      const int i = 2 * t - (t & (gap - 1));
      const unsigned a = keys[i], b = keys[i + gap];
      if ((a > b) == ((i & size) == 0)) {
        keys[i] = b;
        keys[i + gap] = a;
      }
    }
  }
  __syncthreads();
  out[base + t] = keys[t];
  out[base + t + BLOCK] = keys[t + BLOCK];
}

// Sorts 32 keys with shuffles.
// launch: -k bitonic_warp --grid N/BLOCK --block BLOCK --arg 'f32[N]' --arg 'f32[N]=rand'
extern "C" __global__ void bitonic_warp(float* out, const float* __restrict__ in) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x, lane = threadIdx.x % 32;
  float key = in[i];
#pragma unroll
  for (int size = 2; size <= 32; size *= 2) {
#pragma unroll
    for (int gap = size / 2; gap > 0; gap /= 2) {
      const float other = __shfl_xor_sync(~0u, key, gap);
      key = ((lane & size) == 0) == ((lane & gap) == 0) ? fminf(key, other) : fmaxf(key, other);
    }
  }
  out[i] = key;
}

// Each thread merges two sorted runs.
// launch: -k merge_runs --grid N/RUN/2/BLOCK --block BLOCK --arg RUN --arg 'i32[N]'
//   --arg 'i32[N]=i%RUN*64+rand%64'
extern "C" __global__ void merge_runs(int run, int* out, const int* __restrict__ in) {
  const int base = (blockIdx.x * blockDim.x + threadIdx.x) * 2 * run;
  const int *a = in + base, *b = a + run;
  int i = 0, j = 0;
  for (int k = 0; k < 2 * run; ++k)
    out[base + k] = j == run || (i < run && a[i] <= b[j]) ? a[i++] : b[j++];
}
