// Kernels bound by atomic operations.
#ifndef N
#define N 2097152
#endif
#ifndef BINS
#define BINS 256
#endif
#ifndef SPREAD
#define SPREAD 256
#endif
#ifndef BLOCKS
#define BLOCKS 528
#endif

// Counts random keys straight in global memory.
// launch: -k histogram_global --grid 'ceil(N/256)' --block 256 --arg N --arg 'u32[BINS]'
//   --arg 'i32[N]=rand%BINS'
extern "C" __global__ void histogram_global(int n, unsigned* counts, const int* __restrict__ keys) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) atomicAdd(&counts[keys[i]], 1);
}

// Every thread adds to the same float.
// launch: -k sum_in_one_float --grid 'ceil(N/256)' --block 256 --arg N --arg 'f32[1]'
//   --arg 'f32[N]=1'
extern "C" __global__ void sum_in_one_float(int n, float* total, const float* __restrict__ in) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) atomicAdd(total, in[i] * in[i]);
}

// Adds rows of 128 floats to random rows of a table.
// launch: -k embedding_gradient --grid N/256 --block 256 --arg 'f32[BINS,128]'
//   --arg 'i32[N/128]=rand%BINS' --arg 'f32[N]=1'
extern "C" __global__ void embedding_gradient(float* table, const int* __restrict__ rows,
                                              const float* __restrict__ gradient) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  atomicAdd(&table[rows[i / 128] * 128 + i % 128], gradient[i]);
}

// Adds floats to SPREAD bins in shared memory.
// launch: -k weighted_histogram --grid BLOCKS --block 256 --arg N --arg 'f32[256]'
//   --arg 'u8[N]=rand%SPREAD' --arg 'f32[N]=1'
extern "C" __global__ void weighted_histogram(int n, float* sums,
                                              const unsigned char* __restrict__ keys,
                                              const float* __restrict__ weights) {
  __shared__ float mine[256];
  mine[threadIdx.x] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    atomicAdd(&mine[keys[i]], weights[i]);
  __syncthreads();
  atomicAdd(&sums[threadIdx.x], mine[threadIdx.x]);
}

// Each particle adds doubles to two neighbouring cells.
// launch: -k deposit_charge --grid 'ceil(N/256)' --block 256 --arg N --arg 'f64[BINS+2]'
//   --arg 'f32[N]=(i+rand)*BINS/N'
extern "C" __global__ void deposit_charge(int n, double* cells,
                                          const float* __restrict__ position) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const float x = position[i];
  const int cell = x;
  atomicAdd(&cells[cell], 1.0 - (x - cell));
  atomicAdd(&cells[cell + 1], double(x - cell));
}
