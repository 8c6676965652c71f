// Kernels bound by atomic operations.
#ifndef N
#define N 2097152
#endif
#ifndef SPREAD
#define SPREAD 256
#endif
#ifndef BLOCKS
#define BLOCKS 528
#endif

// Counts bytes in shared memory. The keys take SPREAD values.
// launch: -k histogram_shared --grid BLOCKS --block 256 --arg N --arg 'u32[256]'
//   --arg 'u8[N]=rand%SPREAD'
extern "C" __global__ void histogram_shared(int n, unsigned* counts,
                                            const unsigned char* __restrict__ keys) {
  __shared__ unsigned mine[256];
  mine[threadIdx.x] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    atomicAdd(&mine[keys[i]], 1);
  __syncthreads();
  atomicAdd(&counts[threadIdx.x], mine[threadIdx.x]);
}

// Appends one element in SPREAD to a ring, with one counter.
// launch: -k append_selected --grid 'ceil(N/256)' --block 256 --arg N --arg 'u32[1]'
//   --arg 'i32[N]' --arg 'i32[N]=rand%SPREAD'
extern "C" __global__ void append_selected(unsigned n, unsigned* count, int* ring,
                                           const int* __restrict__ keys) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n && keys[i] == 0) ring[atomicAdd(count, 1) % N] = i;
}
