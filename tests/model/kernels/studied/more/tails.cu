// Small grids, and grids whose last wave is nearly empty.
#ifndef BLOCK
#define BLOCK 256
#endif
#ifndef N
#define N 262144
#endif

__device__ float warp_sum(float x) {
  for (int d = 16; d > 0; d /= 2) x += __shfl_xor_sync(~0u, x, d);
  return x;
}

__device__ int warp_scan(int x) {
  for (int d = 1; d < 32; d *= 2) {
    const int before = __shfl_up_sync(~0u, x, d);
    if (threadIdx.x % 32 >= d) x += before;
  }
  return x;
}

// Every thread receives the sum.
__device__ float block_sum(float x) {
  __shared__ float parts[32];
  const int lane = threadIdx.x % 32;
  x = warp_sum(x);
  if (lane == 0) parts[threadIdx.x / 32] = x;
  __syncthreads();
  x = warp_sum(lane < blockDim.x / 32 ? parts[lane] : 0);
  __syncthreads();
  return x;
}

// One block sums a whole array.
// launch: -k sum_in_one_block --grid 1 --block BLOCK --arg N --arg 'f32[1]' --arg 'f32[N]=1'
extern "C" __global__ void sum_in_one_block(int n, float* out, const float* __restrict__ in) {
  float sum = 0;
  for (int i = threadIdx.x; i < n; i += blockDim.x) sum += in[i];
  sum = block_sum(sum);
  if (threadIdx.x == 0) *out = sum;
}

// One warp scans an array, 32 elements at a time.
// launch: -k running_totals --grid 1 --block 32 --arg N --arg 'i32[N]' --arg 'i32[N]=1'
extern "C" __global__ void running_totals(int n, int* out, const int* in) {
  int carry = 0;
  for (int i = threadIdx.x; i < n; i += 32) {
    const int sum = carry + warp_scan(in[i]);
    out[i] = sum;
    carry = __shfl_sync(~0u, sum, 31);
  }
}
