// Small grids, and grids whose last wave is nearly empty.
#ifndef BLOCKS
#define BLOCKS 1
#endif
#ifndef BLOCK
#define BLOCK 256
#endif
#ifndef STEPS
#define STEPS 256
#endif
#ifndef N
#define N 262144
#endif

// Four independent chains of multiplications in each thread.
// launch: -k logistic_maps --grid BLOCKS --block BLOCK --arg STEPS --arg 'f32[BLOCKS*BLOCK]'
extern "C" __global__ void logistic_maps(int steps, float* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float x[4];
  for (int j = 0; j < 4; ++j) x[j] = 0.1f * (j + 1) + 1e-7f * i;
  for (int s = 0; s < steps; ++s)
    for (int j = 0; j < 4; ++j) x[j] = 3.9f * x[j] * (1 - x[j]);
  out[i] = x[0] + x[1] + x[2] + x[3];
}

// Each block relaxes its own rod. Its shared memory lets only two blocks share an SM.
// launch: -k relax_in_shared --grid BLOCKS --block BLOCK --shared 98304 --arg STEPS
//   --arg 'f32[BLOCKS,12288]' --arg 'f32[BLOCKS,12288]=1'
extern "C" __global__ void relax_in_shared(int steps, float* out, const float* __restrict__ in) {
  constexpr int length = 12288;
  extern __shared__ float rods[];
  for (int j = threadIdx.x; j < length; j += blockDim.x) rods[j] = in[blockIdx.x * length + j];
  __syncthreads();
  for (int s = 0; s < steps; ++s) {
    const float* from = rods + s % 2 * length;
    float* to = rods + (s + 1) % 2 * length;
    for (int j = threadIdx.x; j < length; j += blockDim.x)
      to[j] = 0.5f * (from[max(j - 1, 0)] + from[min(j + 1, length - 1)]);
    __syncthreads();
  }
  for (int j = threadIdx.x; j < length; j += blockDim.x)
    out[blockIdx.x * length + j] = rods[steps % 2 * length + j];
}

// Almost no work in each block.
// launch: -k bias_and_relu --grid N/BLOCK --block BLOCK --arg 'f32[N]' --arg 'f32[N]=1'
//   --arg 'f32[1024]=1'
extern "C" __global__ void bias_and_relu(float* out, const float* __restrict__ in,
                                         const float* __restrict__ bias) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = fmaxf(in[i] + bias[i % 1024], 0);
}
