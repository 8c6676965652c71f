// Products on the tensor cores. The second matrix is stored transposed.
#include <mma.h>

namespace wmma = nvcuda::wmma;

#ifndef SIZE
#define SIZE 1024
#endif
#ifndef DEPTH
#define DEPTH 1024
#endif
#ifndef SKEW
#define SKEW 8
#endif

// Each warp computes 32 x 32 sums from tiles in shared memory.
// launch: -k wmma_from_shared --grid SIZE/64,SIZE/64 --block 128 --arg 'f32[SIZE,SIZE]'
//   --arg 'f16[SIZE,DEPTH]=1' --arg 'f16[SIZE,DEPTH]=1'
extern "C" __global__ void wmma_from_shared(float* c, const half* a, const half* b) {
  constexpr int pitch = 64 + SKEW;
  __shared__ __align__(32) half tile_a[64][pitch], tile_b[64][pitch];
  const int row = threadIdx.x / 64 * 32, col = threadIdx.x / 32 % 2 * 32;
  wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> left[2];
  wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> right[2];
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums[4];
  for (int i = 0; i < 4; ++i) wmma::fill_fragment(sums[i], 0);
  for (int k0 = 0; k0 < DEPTH; k0 += 64) {
    for (int j = 0; j < 64; j += 16) {
      const int r = j + threadIdx.x / 8, k = threadIdx.x % 8 * 8;
      *(uint4*)&tile_a[r][k] = *(const uint4*)&a[(blockIdx.y * 64 + r) * DEPTH + k0 + k];
      *(uint4*)&tile_b[r][k] = *(const uint4*)&b[(blockIdx.x * 64 + r) * DEPTH + k0 + k];
    }
    __syncthreads();
    for (int k = 0; k < 64; k += 16) {
      for (int i = 0; i < 2; ++i) {
        wmma::load_matrix_sync(left[i], &tile_a[row + 16 * i][k], pitch);
        wmma::load_matrix_sync(right[i], &tile_b[col + 16 * i][k], pitch);
      }
      for (int i = 0; i < 4; ++i) wmma::mma_sync(sums[i], left[i / 2], right[i % 2], sums[i]);
    }
    __syncthreads();
  }
  for (int i = 0; i < 4; ++i)
    wmma::store_matrix_sync(
        c + (blockIdx.y * 64 + row + i / 2 * 16) * SIZE + blockIdx.x * 64 + col + i % 2 * 16,
        sums[i], SIZE, wmma::mem_row_major);
}
