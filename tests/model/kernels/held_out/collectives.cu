// Reductions, sorts and atomics.
#ifndef N
#define N 4194304
#endif
#ifndef BLOCKS
#define BLOCKS 1056
#endif
#ifndef SPREAD
#define SPREAD 64
#endif

// launch: -k moments --grid BLOCKS --block 256 --arg N --arg 'f64[2]' --arg 'f32[N]=rand'
extern "C" __global__ void moments(int n, double* out, const float* __restrict__ in) {
  double sum = 0;
  double squares = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    sum += in[i];
    squares += double(in[i]) * in[i];
  }
  for (int lane = 16; lane != 0; lane /= 2) {
    sum += __shfl_down_sync(~0U, sum, lane);
    squares += __shfl_down_sync(~0U, squares, lane);
  }
  if (threadIdx.x % 32 != 0) return;
  atomicAdd(out, sum);
  atomicAdd(out + 1, squares);
}

// launch: -k compact_blocks --grid N/512 --block 512 --arg 'i32[N]' --arg 'i32[N]=rand%SPREAD'
extern "C" __global__ void compact_blocks(int* out, const int* __restrict__ in) {
  __shared__ int counts[16];
  const int value = in[blockIdx.x * 512 + threadIdx.x];
  const unsigned kept = __ballot_sync(~0U, value < 8);
  if (threadIdx.x % 32 == 0) counts[threadIdx.x / 32] = __popc(kept);
  __syncthreads();
  int place = __popc(kept & ((1U << threadIdx.x % 32) - 1));
  for (int warp = 0; warp < threadIdx.x / 32; ++warp) place += counts[warp];
  if (value < 8) out[blockIdx.x * 512 + place] = value;
}

// launch: -k odd_even_sort --grid BLOCKS --block 128 --arg 'i32[BLOCKS*256]'
//   --arg 'i32[BLOCKS*256]=rand%100000'
extern "C" __global__ void odd_even_sort(int* out, const int* __restrict__ in) {
  __shared__ int keys[256];
  for (int i = threadIdx.x; i < 256; i += 128) keys[i] = in[blockIdx.x * 256 + i];
  for (int round = 0; round < 256; ++round) {
    __syncthreads();
    const int i = 2 * threadIdx.x + round % 2;
    if (i == 255 || keys[i] <= keys[i + 1]) continue;
    const int first = keys[i];
    keys[i] = keys[i + 1];
    keys[i + 1] = first;
  }
  __syncthreads();
  for (int i = threadIdx.x; i < 256; i += 128) out[blockIdx.x * 256 + i] = keys[i];
}

// launch: -k rank_sort --grid BLOCKS --block 512 --arg 'f32[BLOCKS*512]'
//   --arg 'f32[BLOCKS*512]=rand'
extern "C" __global__ void rank_sort(float* out, const float* __restrict__ in) {
  __shared__ float keys[512];
  const float mine = keys[threadIdx.x] = in[blockIdx.x * 512 + threadIdx.x];
  __syncthreads();
  int rank = 0;
  for (int j = 0; j < 512; ++j) rank += keys[j] < mine || (keys[j] == mine && j < threadIdx.x);
  out[blockIdx.x * 512 + rank] = mine;
}

// launch: -k nearest_depth --grid N/256 --block 256 --arg 'u32[SPREAD]'
//   --arg 'i32[N]=rand%SPREAD' --arg 'u32[N]=rand'
extern "C" __global__ void nearest_depth(unsigned* depths, const int* __restrict__ pixel,
                                         const unsigned* __restrict__ depth) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  atomicMax(&depths[pixel[i]], depth[i]);
}

// launch: -k count_letter_pairs --grid BLOCKS --block 256 --arg N --arg 'u32[4096]'
//   --arg 'u8[N+1]=rand%SPREAD'
extern "C" __global__ void count_letter_pairs(int n, unsigned* counts, const unsigned char* text) {
  __shared__ unsigned mine[4096];
  for (int i = threadIdx.x; i < 4096; i += 256) mine[i] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    atomicAdd(&mine[text[i] * 64 + text[i + 1]], 1);
  __syncthreads();
  for (int i = threadIdx.x; i < 4096; i += 256) {
    if (mine[i] != 0) atomicAdd(&counts[i], mine[i]);
  }
}
