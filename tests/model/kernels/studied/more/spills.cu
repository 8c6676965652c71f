// Kernels whose launch bounds can leave too few registers.
#ifndef N
#define N 135168
#endif
#ifndef MINB
#define MINB 1
#endif
#ifndef STEPS
#define STEPS 16
#endif

// Each thread accumulates the 55 products of ten features.
// launch: -k covariances --grid N/256 --block 256 --arg STEPS --arg 'f32[55,N]'
//   --arg 'f32[STEPS*10,N]=1'
extern "C" __global__ void __launch_bounds__(256, MINB)
    covariances(int steps, float* __restrict__ out, const float* __restrict__ in) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float sums[55] = {};
  for (int s = 0; s < steps; ++s) {
    float x[10];
#pragma unroll
    for (int j = 0; j < 10; ++j) x[j] = in[(s * 10 + j) * N + i];
#pragma unroll
    for (int j = 0; j < 10; ++j) {
#pragma unroll
      for (int k = 0; k <= j; ++k) sums[j * (j + 1) / 2 + k] += x[j] * x[k];
    }
  }
#pragma unroll
  for (int j = 0; j < 55; ++j) out[j * N + i] = sums[j];
}
