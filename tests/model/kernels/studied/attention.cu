// Softmax, normalisation and attention.
#ifndef ROWS
#define ROWS 4096
#endif
#ifndef COLS
#define COLS 1024
#endif
#ifndef HEADS
#define HEADS 32
#endif
#ifndef KEYS
#define KEYS 512
#endif

#include "../reduce.cuh"

__device__ float warp_max(float x) {
  for (int d = 16; d > 0; d /= 2) x = fmaxf(x, __shfl_xor_sync(~0u, x, d));
  return x;
}

// A warp holds a row in its registers.
// launch: -k softmax_by_warp --grid ROWS/4 --block 128 --arg 'f32[ROWS,COLS]'
//   --arg 'f32[ROWS,COLS]=i%13'
extern "C" __global__ void softmax_by_warp(float* out, const float* __restrict__ in) {
  const int first = (blockIdx.x * blockDim.x + threadIdx.x) / 32 * COLS + threadIdx.x % 32;
  float x[COLS / 32], most = -INFINITY, sum = 0;
  for (int j = 0; j < COLS / 32; ++j) {
    x[j] = in[first + 32 * j];
    most = fmaxf(most, x[j]);
  }
  most = warp_max(most);
  for (int j = 0; j < COLS / 32; ++j) {
    x[j] = __expf(x[j] - most);
    sum += x[j];
  }
  const float scale = 1 / warp_sum(sum);
  for (int j = 0; j < COLS / 32; ++j) out[first + 32 * j] = x[j] * scale;
}

// A block reads its row three times.
// launch: -k layer_norm --grid ROWS --block 256 --arg COLS --arg 'f32[ROWS,COLS]'
//   --arg 'f32[ROWS,COLS]=i%13' --arg 'f32[COLS]=1' --arg 'f32[COLS]=0.5'
extern "C" __global__ void layer_norm(int cols, float* out, const float* __restrict__ in,
                                      const float* __restrict__ gain,
                                      const float* __restrict__ bias) {
  in += blockIdx.x * cols;
  out += blockIdx.x * cols;
  float sum = 0, squares = 0;
  for (int c = threadIdx.x; c < cols; c += blockDim.x) sum += in[c];
  const float mean = block_sum(sum) / cols;
  for (int c = threadIdx.x; c < cols; c += blockDim.x) squares += (in[c] - mean) * (in[c] - mean);
  const float scale = rsqrtf(block_sum(squares) / cols + 1e-5f);
  for (int c = threadIdx.x; c < cols; c += blockDim.x)
    out[c] = (in[c] - mean) * scale * gain[c] + bias[c];
}

// A thread for each query of 32 floats, with an online softmax over shared tiles.
// launch: -k attend_by_tiles --grid KEYS/128,HEADS --block 128 --arg 'f32[HEADS*KEYS,32]'
//   --arg 'f32[HEADS*KEYS,32]=rand' --arg 'f32[HEADS*KEYS,32]=rand' --arg 'f32[HEADS*KEYS,32]=1'
extern "C" __global__ void attend_by_tiles(float* out, const float* __restrict__ queries,
                                           const float* __restrict__ keys,
                                           const float* __restrict__ values) {
  __shared__ float k[32 * 32], v[32 * 32];
  const int head = blockIdx.y * KEYS * 32,
            mine = head + (blockIdx.x * blockDim.x + threadIdx.x) * 32;
  float q[32], sums[32] = {}, most = -INFINITY, total = 0;
  for (int d = 0; d < 32; ++d) q[d] = queries[mine + d];
  for (int j0 = 0; j0 < KEYS; j0 += 32) {
    for (int i = threadIdx.x; i < 32 * 32; i += 128) {
      k[i] = keys[head + j0 * 32 + i];
      v[i] = values[head + j0 * 32 + i];
    }
    __syncthreads();
    for (int j = 0; j < 32; ++j) {
      float score = 0;
      for (int d = 0; d < 32; ++d) score += q[d] * k[j * 32 + d];
      const float next = fmaxf(most, score), fade = __expf(most - next),
                  weight = __expf(score - next);
      most = next;
      total = total * fade + weight;
      for (int d = 0; d < 32; ++d) sums[d] = sums[d] * fade + weight * v[j * 32 + d];
    }
    __syncthreads();
  }
  for (int d = 0; d < 32; ++d) out[mine + d] = sums[d] / total;
}
