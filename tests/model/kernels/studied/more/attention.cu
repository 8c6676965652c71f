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

#include "../../reduce.cuh"

// A block attends with one query of 128 floats to its own keys and values.
// launch: -k attend_one_query --grid HEADS --block 128 --arg 'f32[HEADS,128]'
//   --arg 'f32[HEADS,128]=rand' --arg 'f32[HEADS*KEYS,128]=0.01' --arg 'f32[HEADS*KEYS,128]=1'
extern "C" __global__ void attend_one_query(float* out, const float4* __restrict__ queries,
                                            const float4* __restrict__ keys,
                                            const float* __restrict__ values) {
  __shared__ float weights[KEYS];
  const int lane = threadIdx.x % 32;
  const float4 q = queries[blockIdx.x * 32 + lane];
  for (int j = threadIdx.x / 32; j < KEYS; j += 4) {
    const float4 k = keys[(blockIdx.x * KEYS + j) * 32 + lane];
    const float score = warp_sum(q.x * k.x + q.y * k.y + q.z * k.z + q.w * k.w);
    if (lane == 0) weights[j] = __expf(0.088f * score);
  }
  __syncthreads();
  float sum = 0, total = 0;
  for (int j = 0; j < KEYS; ++j) {
    total += weights[j];
    sum += weights[j] * values[(blockIdx.x * KEYS + j) * 128 + threadIdx.x];
  }
  out[blockIdx.x * 128 + threadIdx.x] = sum / total;
}

// A block finds the loss of one long row of logits.
// launch: -k cross_entropy --grid ROWS --block 512 --arg COLS --arg 'f32[ROWS]'
//   --arg 'f32[ROWS,COLS]=0.5' --arg 'i32[ROWS]=rand%COLS'
extern "C" __global__ void cross_entropy(int cols, float* loss, const float* __restrict__ logits,
                                         const int* __restrict__ label) {
  logits += blockIdx.x * cols;
  float sum = 0;
  for (int c = threadIdx.x; c < cols; c += blockDim.x) sum += expf(logits[c]);
  sum = block_sum(sum);
  if (threadIdx.x == 0) loss[blockIdx.x] = logf(sum) - logits[label[blockIdx.x]];
}
