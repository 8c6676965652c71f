// Tuning problem: a register cap. A larger MINB fits more blocks on an SM, but may spill.
#ifndef N
#define N 256
#endif
#ifndef BM
#define BM 128
#endif
#ifndef BN
#define BN 128
#endif
#ifndef BK
#define BK 8
#endif
#ifndef TM
#define TM 8
#endif
#ifndef TN
#define TN 8
#endif
#ifndef MINB
#define MINB 1
#endif

constexpr int threads = BM * BN / (TM * TN);

// C = A B, where each thread keeps TM x TN sums of its block's BM x BN tile.
// launch: -k sgemm --grid N/BN,N/BM --block 'BM*BN/(TM*TN)' --arg N --arg N --arg N
//   --arg 'f32[N,N]=rand' --arg 'f32[N,N]=rand' --arg 'f32[N,N]'
extern "C" __global__ void __launch_bounds__(threads, MINB)
    sgemm(int rows, int cols, int depth, const float* __restrict__ A, const float* __restrict__ B,
          float* C) {
  __shared__ __align__(16) float As[BK][BM];
  __shared__ __align__(16) float Bs[BK][BN];
  const int tc = threadIdx.x % (BN / TN), tr = threadIdx.x / (BN / TN);
  A += blockIdx.y * BM * depth;
  B += blockIdx.x * BN;
  C += blockIdx.y * BM * cols + blockIdx.x * BN;
  float acc[TM][TN] = {}, a[TM], b[TN];
  for (int k0 = 0; k0 < depth; k0 += BK) {
#pragma unroll
    for (int i = threadIdx.x; i < BM * BK / 4; i += threads) {
      int r = i / (BK / 4), c = i % (BK / 4) * 4;
      float4 t = *(const float4*)&A[r * depth + k0 + c];
      As[c][r] = t.x;
      As[c + 1][r] = t.y;
      As[c + 2][r] = t.z;
      As[c + 3][r] = t.w;
    }
#pragma unroll
    for (int i = threadIdx.x; i < BN * BK / 4; i += threads) {
      int r = i / (BN / 4), c = i % (BN / 4) * 4;
      *(float4*)&Bs[r][c] = *(const float4*)&B[(k0 + r) * cols + c];
    }
    __syncthreads();
#pragma unroll
    for (int k = 0; k < BK; ++k) {
      for (int i = 0; i < TM; ++i) a[i] = As[k][tr * TM + i];
      for (int j = 0; j < TN; ++j) b[j] = Bs[k][tc * TN + j];
      for (int i = 0; i < TM; ++i)
        for (int j = 0; j < TN; ++j) acc[i][j] += a[i] * b[j];
    }
    __syncthreads();
  }
  for (int i = 0; i < TM; ++i)
    for (int j = 0; j < TN; j += 4)
      *(float4*)&C[(tr * TM + i) * cols + tc * TN + j] =
          make_float4(acc[i][j], acc[i][j + 1], acc[i][j + 2], acc[i][j + 3]);
}
