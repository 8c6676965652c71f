// Kernels that cross a matrix against its layout.
#ifndef ROWS
#define ROWS 2048
#endif
#ifndef COLS
#define COLS 2048
#endif
#ifndef PAD
#define PAD 1
#endif

// Adds a matrix, read down its columns, to another.
// launch: -k add_transposed --grid COLS/16,ROWS/16 --block 16,16 --arg 'f32[ROWS,COLS]'
//   --arg 'f32[ROWS,COLS]=1' --arg 'f32[COLS,ROWS]=1'
extern "C" __global__ void add_transposed(float* out, const float* __restrict__ a,
                                          const float* __restrict__ b) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  out[y * COLS + x] = a[y * COLS + x] + b[x * ROWS + y];
}

// Turns each tile in shared memory.
// launch: -k transpose_by_tiles --grid COLS/32,ROWS/32 --block 32,8 --arg 'f32[COLS,ROWS]'
//   --arg 'f32[ROWS,COLS]=1'
extern "C" __global__ void transpose_by_tiles(float* out, const float* __restrict__ in) {
  __shared__ float tile[32][32 + PAD];
  const int x0 = blockIdx.x * 32, y0 = blockIdx.y * 32;
  for (int j = 0; j < 32; j += 8)
    tile[threadIdx.y + j][threadIdx.x] = in[(y0 + threadIdx.y + j) * COLS + x0 + threadIdx.x];
  __syncthreads();
  for (int j = 0; j < 32; j += 8)
    out[(x0 + threadIdx.y + j) * ROWS + y0 + threadIdx.x] = tile[threadIdx.x][threadIdx.y + j];
}

// Each thread reads along its own row.
// launch: -k row_norms --grid ROWS/128 --block 128 --arg COLS --arg 'f32[ROWS]'
//   --arg 'f32[ROWS,COLS]=1'
extern "C" __global__ void row_norms(int cols, float* out, const float* __restrict__ in) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int c = 0; c < cols; ++c) sum += in[row * cols + c] * in[row * cols + c];
  out[row] = sqrtf(sum);
}
