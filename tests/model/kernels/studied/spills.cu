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

// Each thread integrates a ring of 32 masses.
// launch: -k oscillator_chain --grid N/256 --block 256 --arg STEPS --arg 'f32[32,N]'
//   --arg 'f32[32,N]=i%5*0.1'
extern "C" __global__ void __launch_bounds__(256, MINB)
    oscillator_chain(int steps, float* __restrict__ out, const float* __restrict__ in) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float x[32], v[32] = {};
#pragma unroll
  for (int j = 0; j < 32; ++j) x[j] = in[j * N + i];
  for (int s = 0; s < steps; ++s) {
#pragma unroll
    for (int j = 0; j < 32; ++j) v[j] += 0.1f * (x[(j + 1) % 32] + x[(j + 31) % 32] - 2 * x[j]);
#pragma unroll
    for (int j = 0; j < 32; ++j) x[j] += 0.1f * v[j];
  }
#pragma unroll
  for (int j = 0; j < 32; ++j) out[j * N + i] = x[j];
}

// Each thread squares a 6 x 6 matrix again and again.
// launch: -k matrix_powers --grid N/256 --block 256 --arg STEPS --arg 'f32[36,N]'
//   --arg 'f32[36,N]=0.125'
extern "C" __global__ void __launch_bounds__(256, MINB)
    matrix_powers(int steps, float* __restrict__ out, const float* __restrict__ in) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float m[36];
#pragma unroll
  for (int j = 0; j < 36; ++j) m[j] = in[j * N + i];
  for (int s = 0; s < steps; ++s) {
    float square[36] = {};
#pragma unroll
    for (int j = 0; j < 36; ++j)
      for (int k = 0; k < 6; ++k) square[j] += m[j / 6 * 6 + k] * m[k * 6 + j % 6];
#pragma unroll
    for (int j = 0; j < 36; ++j) m[j] = square[j];
  }
#pragma unroll
  for (int j = 0; j < 36; ++j) out[j * N + i] = m[j];
}
