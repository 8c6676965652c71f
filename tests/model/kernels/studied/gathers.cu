// Kernels whose loads have addresses that depend on data.
#ifndef N
#define N 1048576
#endif
#ifndef TABLE
#define TABLE 1048576
#endif
#ifndef WINDOW
#define WINDOW 1024
#endif
#ifndef STEPS
#define STEPS 64
#endif
#ifndef WIDTH
#define WIDTH 128
#endif
#ifndef PER_ROW
#define PER_ROW 16
#endif

#include "../reduce.cuh"

// Each thread follows a linked list from a random start.
// launch: -k chase --grid 'ceil(N/128)' --block 128 --arg N --arg STEPS --arg 'i32[N]'
//   --arg 'i32[N]=rand%TABLE' --arg 'i32[TABLE]=(i*1664525+1013904223)%TABLE'
extern "C" __global__ void chase(int n, int steps, int* out, const int* __restrict__ start,
                                 const int* __restrict__ next) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  int at = start[i];
  for (int s = 0; s < steps; ++s) at = next[at];
  out[i] = at;
}

// Searches a sorted table for each key.
// launch: -k lower_bound --grid 'ceil(N/256)' --block 256 --arg N --arg TABLE --arg 'i32[N]'
//   --arg 'i32[N]=rand%(3*TABLE)' --arg 'i32[TABLE]=3*i'
extern "C" __global__ void lower_bound(int n, int size, int* out, const int* __restrict__ keys,
                                       const int* __restrict__ sorted) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const int key = keys[i];
  int low = 0, high = size;
  while (low < high) {
    const int middle = (low + high) / 2;
    if (sorted[middle] < key)
      low = middle + 1;
    else
      high = middle;
  }
  out[i] = low;
}

// A sparse matrix times a vector, with a thread for each row.
// launch: -k csr_by_thread --grid 'ceil(N/128)' --block 128 --arg N --arg 'f32[N]'
//   --arg 'i32[N+1]=i*PER_ROW+rand%PER_ROW' --arg 'i32[(N+1)*PER_ROW]=(i//PER_ROW+rand%WINDOW)%N'
//   --arg 'f32[(N+1)*PER_ROW]=1' --arg 'f32[N]=1'
extern "C" __global__ void csr_by_thread(int rows, float* y, const int* __restrict__ start,
                                         const int* __restrict__ column,
                                         const float* __restrict__ value,
                                         const float* __restrict__ x) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  float sum = 0;
  for (int j = start[row]; j < start[row + 1]; ++j) sum += value[j] * x[column[j]];
  y[row] = sum;
}

// A sparse matrix times a vector, with a warp for each row.
// launch: -k csr_by_warp --grid 'ceil(N/8)' --block 256 --arg N --arg 'f32[N]'
//   --arg 'i32[N+1]=i*PER_ROW+rand%PER_ROW' --arg 'i32[(N+1)*PER_ROW]=rand%TABLE'
//   --arg 'f32[(N+1)*PER_ROW]=1' --arg 'f32[TABLE]=1'
extern "C" __global__ void csr_by_warp(int rows, float* y, const int* __restrict__ start,
                                       const int* __restrict__ column,
                                       const float* __restrict__ value,
                                       const float* __restrict__ x) {
  const int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
  if (row >= rows) return;
  float sum = 0;
  for (int j = start[row] + lane; j < start[row + 1]; j += 32) sum += value[j] * x[column[j]];
  sum = warp_sum(sum);
  if (lane == 0) y[row] = sum;
}

// Each block sums PER_ROW random rows of a table.
// launch: -k embedding_bag --grid N/WIDTH --block WIDTH --arg PER_ROW --arg 'f32[N]'
//   --arg 'i32[N/WIDTH*PER_ROW]=rand%(TABLE//WIDTH)' --arg 'f32[TABLE]=1'
extern "C" __global__ void embedding_bag(int count, float* out, const int* __restrict__ rows,
                                         const float* __restrict__ table) {
  float sum = 0;
  for (int j = 0; j < count; ++j) sum += table[rows[blockIdx.x * count + j] * WIDTH + threadIdx.x];
  out[blockIdx.x * WIDTH + threadIdx.x] = sum;
}
