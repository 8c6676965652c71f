// Tuning problem: lanes per row and block size.
#ifndef ROWS
#define ROWS 131072
#endif
#ifndef LANES
#define LANES 8
#endif
#ifndef BLOCK
#define BLOCK 128
#endif

// A sparse matrix of about 24 entries a row, times a vector.
// launch: -k spmv --grid 'ROWS*LANES/BLOCK' --block BLOCK --arg 'f32[ROWS]'
//   --arg 'i32[ROWS+1]=24*i+rand%24' --arg 'i32[24*ROWS+24]=(i//24+rand%2048)%ROWS'
//   --arg 'f32[24*ROWS+24]=2' --arg 'f32[ROWS]=i%5'
extern "C" __global__ void spmv(float* y, const int* __restrict__ start,
                                const int* __restrict__ column, const float* __restrict__ value,
                                const float* __restrict__ x) {
  const int row = (blockIdx.x * blockDim.x + threadIdx.x) / LANES, lane = threadIdx.x % LANES;
  float sum = 0;
  for (int j = start[row] + lane; j < start[row + 1]; j += LANES) sum += value[j] * x[column[j]];
  for (int d = LANES / 2; d > 0; d /= 2) sum += __shfl_xor_sync(~0u, sum, d);
  if (lane == 0) y[row] = sum;
}
