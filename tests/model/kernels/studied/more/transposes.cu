// Kernels that cross a matrix against its layout.
#ifndef ROWS
#define ROWS 2048
#endif
#ifndef COLS
#define COLS 2048
#endif

// Reads along rows and writes down columns.
// launch: -k transpose_by_stores --grid COLS/32,ROWS/8 --block 32,8 --arg 'f32[COLS,ROWS]'
//   --arg 'f32[ROWS,COLS]=1'
extern "C" __global__ void transpose_by_stores(float* out, const float* __restrict__ in) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  out[x * ROWS + y] = in[y * COLS + x];
}

// Each thread reads and writes along its own row.
// launch: -k smooth_rows --grid ROWS/64 --block 64 --arg COLS --arg 'f32[ROWS,COLS]'
//   --arg 'f32[ROWS,COLS]=1'
extern "C" __global__ void smooth_rows(int cols, float* out, const float* in) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  float level = 0;
  for (int c = 0; c < cols; ++c) {
    level += 0.1f * (in[row * cols + c] - level);
    out[row * cols + c] = level;
  }
}
