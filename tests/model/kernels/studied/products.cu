// Products of matrices and vectors on the ordinary cores.
#ifndef N
#define N 1024
#endif
#ifndef TILE
#define TILE 16
#endif
#ifndef DEPTH
#define DEPTH 1024
#endif

#include "../reduce.cuh"

// A thread for each element, straight from global memory.
// launch: -k product_naive --grid N/TILE,N/TILE --block TILE,TILE --arg N --arg DEPTH
//   --arg 'f32[N,N]' --arg 'f32[N,DEPTH]=1' --arg 'f32[DEPTH,N]=1'
extern "C" __global__ void product_naive(int n, int depth, float* c, const float* __restrict__ a,
                                         const float* __restrict__ b) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  float sum = 0;
  for (int k = 0; k < depth; ++k) sum += a[y * depth + k] * b[k * n + x];
  c[y * n + x] = sum;
}

// Each thread keeps 4 x 4 sums of a 64 x 64 tile.
// launch: -k product_in_registers --grid N/64,N/64 --block 256 --arg 'f32[N,N]'
//   --arg 'f32[N,DEPTH]=1' --arg 'f32[DEPTH,N]=1'
extern "C" __global__ void product_in_registers(float* c, const float* __restrict__ a,
                                                const float* __restrict__ b) {
  __shared__ float left[16][65], right[16][64];
  const int tx = threadIdx.x % 16, ty = threadIdx.x / 16, x0 = blockIdx.x * 64,
            y0 = blockIdx.y * 64;
  float sums[4][4] = {};
  for (int k0 = 0; k0 < DEPTH; k0 += 16) {
    for (int j = 0; j < 64; j += 16) {
      left[tx][ty + j] = a[(y0 + ty + j) * DEPTH + k0 + tx];
      right[ty][tx + j] = b[(k0 + ty) * N + x0 + tx + j];
    }
    __syncthreads();
#pragma unroll
    for (int k = 0; k < 16; ++k)
      for (int i = 0; i < 4; ++i)
        for (int j = 0; j < 4; ++j) sums[i][j] += left[k][ty + 16 * i] * right[k][tx + 16 * j];
    __syncthreads();
  }
  for (int i = 0; i < 4; ++i)
    for (int j = 0; j < 4; ++j) c[(y0 + ty + 16 * i) * N + x0 + tx + 16 * j] = sums[i][j];
}

// A block for each row of 8-bit weights, with dp4a.
// launch: -k quantised_matrix_vector --grid N --block 128 --arg DEPTH/16 --arg 'f32[N]'
//   --arg 'i32[N,DEPTH/4]=3' --arg 'i32[DEPTH/4]=5' --arg 'f32[N]=1'
extern "C" __global__ void quantised_matrix_vector(int vectors, float* y,
                                                   const int4* __restrict__ a,
                                                   const int4* __restrict__ x,
                                                   const float* __restrict__ scale) {
  int sum = 0;
  for (int k = threadIdx.x; k < vectors; k += blockDim.x) {
    const int4 w = a[blockIdx.x * vectors + k], v = x[k];
    sum = __dp4a(w.x, v.x, __dp4a(w.y, v.y, __dp4a(w.z, v.z, __dp4a(w.w, v.w, sum))));
  }
  const float total = block_sum(sum);
  if (threadIdx.x == 0) y[blockIdx.x] = total * scale[blockIdx.x];
}
