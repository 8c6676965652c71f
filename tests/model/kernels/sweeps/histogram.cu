// Tuning problem: copies of the bins, and grid size.
#ifndef N
#define N 4194304
#endif
#ifndef COPIES
#define COPIES 1
#endif
#ifndef BLOCKS
#define BLOCKS 528
#endif

// Adds weights to 64 unevenly filled bins, of which each block has COPIES copies.
// launch: -k histogram --grid BLOCKS --block 256 --arg N --arg 'f32[64]' --arg 'f32[N]=rand**3'
extern "C" __global__ void histogram(int n, float* sums, const float* __restrict__ in) {
  __shared__ float bins[64 * COPIES];
  for (int j = threadIdx.x; j < 64 * COPIES; j += 256) bins[j] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    atomicAdd(&bins[min(int(in[i] * 64), 63) * COPIES + threadIdx.x % COPIES], 0.5f);
  __syncthreads();
  if (threadIdx.x < 64) {
    float sum = 0;
    for (int c = 0; c < COPIES; ++c) sum += bins[threadIdx.x * COPIES + c];
    atomicAdd(&sums[threadIdx.x], sum);
  }
}
