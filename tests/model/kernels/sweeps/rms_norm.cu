// Tuning problem: block size, a row kept in registers or read twice, and a register cap.
#ifndef ROWS
#define ROWS 2048
#endif
#ifndef COLS
#define COLS 4096
#endif
#ifndef BLOCK
#define BLOCK 256
#endif
#ifndef KEEP
#define KEEP 1
#endif
#ifndef THREADS_PER_SM
#define THREADS_PER_SM 1024
#endif

#include "../reduce.cuh"

// A block scales one row by its root mean square.
// launch: -k rms_norm --grid ROWS --block BLOCK --arg 'f32[ROWS,COLS]' --arg 'f32[ROWS,COLS]=i%5'
//   --arg 'f32[COLS]=2'
extern "C" __global__ void __launch_bounds__(BLOCK, THREADS_PER_SM / BLOCK)
    rms_norm(float* out, const float* in, const float* __restrict__ gain) {
  const int first = blockIdx.x * COLS + threadIdx.x;
  constexpr int unrolled = KEEP ? COLS / BLOCK : 4;
  float kept[KEEP ? COLS / BLOCK : 1], squares = 0;
#pragma unroll unrolled
  for (int j = 0; j < COLS / BLOCK; ++j) {
    const float x = in[first + j * BLOCK];
    kept[KEEP ? j : 0] = x;
    squares += x * x;
  }
  const float scale = rsqrtf(block_sum(squares) / COLS + 1e-6f);
#pragma unroll unrolled
  for (int j = 0; j < COLS / BLOCK; ++j)
    out[first + j * BLOCK] =
        (KEEP ? kept[KEEP ? j : 0] : in[first + j * BLOCK]) * scale * gain[j * BLOCK + threadIdx.x];
}
