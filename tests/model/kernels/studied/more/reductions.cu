// Reductions and scans.
#ifndef N
#define N 4194304
#endif
#ifndef BLOCK
#define BLOCK 256
#endif
#ifndef COLS
#define COLS 1024
#endif

// A tree in shared memory over values and their indices.
// launch: -k argmax --grid N/BLOCK/2 --block BLOCK --arg 'i32[N/BLOCK/2]' --arg 'f32[N]=rand'
extern "C" __global__ void argmax(int* out, const float* __restrict__ in) {
  __shared__ float best[BLOCK];
  __shared__ int where[BLOCK];
  const int t = threadIdx.x, i = blockIdx.x * 2 * BLOCK + t;
  const float a = in[i], b = in[i + BLOCK];
  best[t] = fmaxf(a, b);
  where[t] = a >= b ? i : i + BLOCK;
  __syncthreads();
  for (int s = BLOCK / 2; s > 0; s /= 2) {
    if (t < s && best[t + s] > best[t]) {
      best[t] = best[t + s];
      where[t] = where[t + s];
    }
    __syncthreads();
  }
  if (t == 0) out[blockIdx.x] = where[0];
}

// Each thread sums one column.
// launch: -k column_sums --grid 'ceil(COLS/BLOCK)' --block BLOCK --arg N/COLS --arg 'f32[COLS]'
//   --arg 'f32[N]=1'
extern "C" __global__ void column_sums(int rows, float* out, const float* __restrict__ in) {
  const int c = blockIdx.x * blockDim.x + threadIdx.x;
  if (c >= COLS) return;
  float sum = 0;
  for (int r = 0; r < rows; ++r) sum += in[r * COLS + c];
  out[c] = sum;
}
