// Tuning problem: outputs per thread, and whether to stage the input.
#ifndef N
#define N 2048
#endif
#ifndef OUTPUTS
#define OUTPUTS 1
#endif
#ifndef STAGED
#define STAGED 0
#endif
#ifndef BY
#define BY 8
#endif

// A 7 x 7 filter over a padded image. Each thread computes OUTPUTS rows of a column.
// launch: -k convolve --grid N/32,N/BY/OUTPUTS --block 32,BY --arg 'f32[N,N]'
//   --arg 'f32[N+6,N+6]=i%9' --arg 'f32[49]=i%4'
extern "C" __global__ void convolve(float* __restrict__ out, const float* __restrict__ in,
                                    const float* __restrict__ weights) {
  const int x0 = blockIdx.x * 32, y0 = blockIdx.y * BY * OUTPUTS;
  in += y0 * (N + 6) + x0;
#if STAGED
  constexpr int pitch = 38;
  __shared__ float source[(BY * OUTPUTS + 6) * pitch];
  for (int j = threadIdx.y * 32 + threadIdx.x; j < (BY * OUTPUTS + 6) * pitch; j += 32 * BY)
    source[j] = in[j / pitch * (N + 6) + j % pitch];
  __syncthreads();
#else
  constexpr int pitch = N + 6;
  const float* source = in;
#endif
  float sums[OUTPUTS] = {};
#pragma unroll
  for (int k = 0; k < 49; ++k)
    for (int j = 0; j < OUTPUTS; ++j)
      sums[j] +=
          weights[k] * source[(threadIdx.y * OUTPUTS + j + k / 7) * pitch + threadIdx.x + k % 7];
  for (int j = 0; j < OUTPUTS; ++j)
    out[(y0 + threadIdx.y * OUTPUTS + j) * N + x0 + threadIdx.x] = sums[j];
}
