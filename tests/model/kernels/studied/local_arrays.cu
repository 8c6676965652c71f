// Kernels whose threads index arrays of their own at run time.
#ifndef N
#define N 131072
#endif
#ifndef LENGTH
#define LENGTH 16
#endif
#ifndef STEPS
#define STEPS 128
#endif

__device__ unsigned mix(unsigned x) {
  x = (x ^ x >> 16) * 0x85ebca6b;
  x = (x ^ x >> 13) * 0xc2b2ae35;
  return x ^ x >> 16;
}

// Each thread counts hashed samples in LENGTH bins, and keeps the largest count.
// launch: -k private_histogram --grid N/128 --block 128 --arg STEPS --arg 'i32[N]'
extern "C" __global__ void private_histogram(int steps, int* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  int counts[LENGTH] = {};
  for (int s = 0; s < steps; ++s) ++counts[mix(i * steps + s) % LENGTH];
  int most = 0;
  for (int j = 0; j < LENGTH; ++j) most = max(most, counts[j]);
  out[i] = most;
}

// Each thread sorts LENGTH values by insertion.
// launch: -k median_by_insertion --grid N/128 --block 128 --arg LENGTH --arg 'f32[N]'
//   --arg 'f32[LENGTH,N]=rand'
extern "C" __global__ void median_by_insertion(int length, float* out,
                                               const float* __restrict__ in) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float sorted[LENGTH];
  for (int j = 0; j < length; ++j) {
    const float x = in[j * N + i];
    int k = j;
    for (; k > 0 && sorted[k - 1] > x; --k) sorted[k] = sorted[k - 1];
    sorted[k] = x;
  }
  out[i] = sorted[length / 2];
}

// Each thread solves a system by the Thomas algorithm, with its factors in local memory.
// launch: -k tridiagonal --grid N/128 --block 128 --arg LENGTH --arg 'f32[LENGTH,N]'
//   --arg 'f32[LENGTH,N]=1'
extern "C" __global__ void tridiagonal(int length, float* __restrict__ out,
                                       const float* __restrict__ in) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float upper[LENGTH], right[LENGTH], u = 0, r = 0;
  for (int j = 0; j < length; ++j) {
    const float pivot = __frcp_rn(4 + u);
    upper[j] = u = -pivot;
    right[j] = r = (in[j * N + i] + r) * pivot;
  }
  float x = 0;
  for (int j = length - 1; j >= 0; --j) out[j * N + i] = x = right[j] - upper[j] * x;
}
