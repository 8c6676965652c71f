// Products on the tensor cores. The second matrix is stored transposed.
#include <mma.h>

namespace wmma = nvcuda::wmma;

#ifndef SIZE
#define SIZE 1024
#endif
#ifndef DEPTH
#define DEPTH 1024
#endif
#ifndef STAGES
#define STAGES 3
#endif

__device__ unsigned in_shared(const void* pointer) { return __cvta_generic_to_shared(pointer); }

__device__ void copy_async(void* to, const void* from) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(in_shared(to)),
               "l"(__cvta_generic_to_global(from))
               : "memory");
}

__device__ void mma_f16(float (&d)[4], uint4 a, unsigned b0, unsigned b1) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
      "{%0,%1,%2,%3};"
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b0), "r"(b1));
}

__device__ uint4 load_matrices(const uint4* row) {
  uint4 r;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
               : "=r"(r.x), "=r"(r.y), "=r"(r.z), "=r"(r.w)
               : "r"(in_shared(row))
               : "memory");
  return r;
}

// Each warp computes 16 x 16 sums, straight from global memory.
// launch: -k wmma_from_global --grid SIZE/32,SIZE/32 --block 128 --arg 'f32[SIZE,SIZE]'
//   --arg 'f16[SIZE,DEPTH]=1' --arg 'f16[SIZE,DEPTH]=1'
extern "C" __global__ void wmma_from_global(float* c, const half* a, const half* b) {
  const int warp = threadIdx.x / 32, row = blockIdx.y * 32 + warp / 2 * 16,
            col = blockIdx.x * 32 + warp % 2 * 16;
  wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> left;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> right;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums;
  wmma::fill_fragment(sums, 0);
  for (int k = 0; k < DEPTH; k += 16) {
    wmma::load_matrix_sync(left, a + row * DEPTH + k, DEPTH);
    wmma::load_matrix_sync(right, b + col * DEPTH + k, DEPTH);
    wmma::mma_sync(sums, left, right, sums);
  }
  wmma::store_matrix_sync(c + row * SIZE + col, sums, SIZE, wmma::mem_row_major);
}

// A ring of cp.async stages feeds ldmatrix and mma.
// launch: -k mma_pipelined --grid SIZE/64,SIZE/64 --block 128 --arg 'f32[SIZE,SIZE]'
//   --arg 'f16[SIZE,DEPTH]=1' --arg 'f16[SIZE,DEPTH]=1'
extern "C" __global__ void mma_pipelined(float2* c, const uint4* a, const uint4* b) {
  __shared__ uint4 ring[STAGES][2][64][5];
  const int lane = threadIdx.x % 32, row = threadIdx.x / 64 * 32, col = threadIdx.x / 32 % 2 * 32;
  auto fetch = [&](int step) {
    for (int j = 0; j < 64 && step < DEPTH / 32; j += 32) {
      const int r = j + threadIdx.x / 4, k = threadIdx.x % 4;
      copy_async(&ring[step % STAGES][0][r][k],
                 &a[(blockIdx.y * 64 + r) * (DEPTH / 8) + step * 4 + k]);
      copy_async(&ring[step % STAGES][1][r][k],
                 &b[(blockIdx.x * 64 + r) * (DEPTH / 8) + step * 4 + k]);
    }
    asm volatile("cp.async.commit_group;");
  };
  for (int step = 0; step < STAGES - 1; ++step) fetch(step);
  float sums[2][4][4] = {};
  for (int step = 0; step < DEPTH / 32; ++step) {
    asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory");
    __syncthreads();
    fetch(step + STAGES - 1);
#pragma unroll
    for (int k = 0; k < 4; k += 2) {
      uint4 left[2], right[2];
      for (int i = 0; i < 2; ++i) {
        left[i] = load_matrices(&ring[step % STAGES][0][row + 16 * i + lane % 16][k + lane / 16]);
        right[i] = load_matrices(&ring[step % STAGES][1][col + 16 * i + lane % 16][k + lane / 16]);
      }
      for (int i = 0; i < 2; ++i) {
        for (int j = 0; j < 2; ++j) {
          mma_f16(sums[i][2 * j], left[i], right[j].x, right[j].z);
          mma_f16(sums[i][2 * j + 1], left[i], right[j].y, right[j].w);
        }
      }
    }
  }
#pragma unroll
  for (int i = 0; i < 4; ++i)
    for (int j = 0; j < 4; ++j)
      c[((blockIdx.y * 64 + row + 8 * i + lane / 4) * SIZE + blockIdx.x * 64 + col + 8 * j) / 2 +
        lane % 4] = make_float2(sums[i / 2][j][i % 2 * 2], sums[i / 2][j][i % 2 * 2 + 1]);
}

// Each warp computes 16 x 64 sums in tf32 from double-buffered cp.async tiles.
// launch: -k mma_tf32 --grid SIZE/64,SIZE/64 --block 128 --arg 'f32[SIZE,SIZE]'
//   --arg 'f32[SIZE,DEPTH]=1' --arg 'f32[SIZE,DEPTH]=1'
extern "C" __global__ void mma_tf32(float2* c, const float* a, const float* b) {
  __shared__ __align__(16) unsigned tiles[2][2][64][36];
  const int row = threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4, group = threadIdx.x % 32 / 4,
            quad = threadIdx.x % 4;
  auto fetch = [&](int step) {
    for (int j = 0; j < 64; j += 16) {
      const int r = j + threadIdx.x / 8, k = threadIdx.x % 8 * 4;
      copy_async(&tiles[step % 2][0][r][k], &a[(blockIdx.y * 64 + r) * DEPTH + step * 32 + k]);
      copy_async(&tiles[step % 2][1][r][k], &b[(blockIdx.x * 64 + r) * DEPTH + step * 32 + k]);
    }
  };
  fetch(0);
  float sums[8][4] = {};
  for (int step = 0; step < DEPTH / 32; ++step) {
    asm volatile("cp.async.wait_all;" ::: "memory");
    __syncthreads();
    if (step + 1 < DEPTH / 32) fetch(step + 1);
    const auto &left = tiles[step % 2][0], &right = tiles[step % 2][1];
#pragma unroll
    for (int k0 = 0; k0 < 32; k0 += 8) {
      const int k = k0 + quad;
#pragma unroll
      for (int j = 0; j < 8; ++j)
        asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, "
            "{%8,%9}, {%0,%1,%2,%3};"
            : "+f"(sums[j][0]), "+f"(sums[j][1]), "+f"(sums[j][2]), "+f"(sums[j][3])
            : "r"(left[row][k]), "r"(left[row + 8][k]), "r"(left[row][k + 4]),
              "r"(left[row + 8][k + 4]), "r"(right[8 * j + group][k]),
              "r"(right[8 * j + group][k + 4]));
    }
  }
#pragma unroll
  for (int j = 0; j < 8; ++j)
    for (int i = 0; i < 2; ++i)
      c[((blockIdx.y * 64 + row + 8 * i) * SIZE + blockIdx.x * 64 + 8 * j) / 2 + quad] =
          make_float2(sums[j][2 * i], sums[j][2 * i + 1]);
}
