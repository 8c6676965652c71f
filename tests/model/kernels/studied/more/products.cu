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

#include "../../reduce.cuh"

// A thread for each element, with tiles in shared memory.
// launch: -k product_tiled --grid N/TILE,N/TILE --block TILE,TILE --arg 'f32[N,N]'
//   --arg 'f32[N,DEPTH]=1' --arg 'f32[DEPTH,N]=1'
extern "C" __global__ void product_tiled(float* c, const float* __restrict__ a,
                                         const float* __restrict__ b) {
  __shared__ float left[TILE][TILE], right[TILE][TILE];
  const int tx = threadIdx.x, ty = threadIdx.y, x = blockIdx.x * TILE + tx,
            y = blockIdx.y * TILE + ty;
  float sum = 0;
  for (int k0 = 0; k0 < DEPTH; k0 += TILE) {
    left[ty][tx] = a[y * DEPTH + k0 + tx];
    right[ty][tx] = b[(k0 + ty) * N + x];
    __syncthreads();
    for (int k = 0; k < TILE; ++k) sum += left[ty][k] * right[k][tx];
    __syncthreads();
  }
  c[y * N + x] = sum;
}

// A warp for each row.
// launch: -k matrix_vector --grid N/4 --block 128 --arg DEPTH --arg 'f32[N]'
//   --arg 'f32[N,DEPTH]=1' --arg 'f32[DEPTH]=1'
extern "C" __global__ void matrix_vector(int depth, float* y, const float* __restrict__ a,
                                         const float* __restrict__ x) {
  const int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
  float sum = 0;
  for (int k = lane; k < depth; k += 32) sum += a[row * depth + k] * x[k];
  sum = warp_sum(sum);
  if (lane == 0) y[row] = sum;
}
