// Tuning problem: items per thread and block size.
#ifndef N
#define N 8388608
#endif
#ifndef ITEMS
#define ITEMS 4
#endif
#ifndef BLOCK
#define BLOCK 256
#endif

// Sums integers with a tree in shared memory and one atomic a block.
// launch: -k reduce --grid N/ITEMS/BLOCK --block BLOCK --arg 'i32[1]' --arg 'i32[N]=i%3'
extern "C" __global__ void reduce(int* total, const int* __restrict__ in) {
  __shared__ int part[BLOCK];
  const int t = threadIdx.x;
  int sum = 0;
  for (int j = 0; j < ITEMS; ++j) sum += in[(blockIdx.x * ITEMS + j) * BLOCK + t];
  part[t] = sum;
  for (int s = BLOCK / 2; s > 0; s /= 2) {
    __syncthreads();
    if (t < s) part[t] += part[t + s];
  }
  if (t == 0) atomicAdd(total, part[0]);
}
