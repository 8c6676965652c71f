// Kernels whose lanes, warps or blocks do unequal work.
#ifndef N
#define N 1048576
#endif
#ifndef LIMIT
#define LIMIT 256
#endif
#ifndef RUN
#define RUN 1
#endif

__device__ unsigned mix(unsigned x) {
  x = (x ^ x >> 16) * 0x85ebca6b;
  x = (x ^ x >> 13) * 0xc2b2ae35;
  return x ^ x >> 16;
}

// Takes one of four paths, which changes every RUN threads.
// launch: -k shade --grid N/256 --block 256 --arg LIMIT --arg 'f32[N]' --arg 'i32[N]=i//RUN%4'
//   --arg 'f32[N]=rand'
extern "C" __global__ void shade(int limit, float* out, const int* __restrict__ kind,
                                 const float* __restrict__ in) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float x = in[i];
  switch (kind[i]) {
    case 0:
      for (int s = 0; s < limit; ++s) x = 3.7f * x * (1 - x);
      break;
    case 1:
      for (int s = 0; s < limit; ++s) x = __cosf(x) + 0.1f;
      break;
    case 2:
      for (int s = 0; s < limit; ++s) x = sqrtf(x + 2);
      break;
    default:
      for (int s = 0; s < limit; ++s) x = fabsf(2 * x - 1) * 0.99f;
  }
  out[i] = x;
}

// One thread in RUN hashes LIMIT times, and the others four times.
// launch: -k rare_long_jobs --grid N/256 --block 256 --arg 'u32[N]'
//   --arg 'i32[N]=4+(rand%RUN==0)*LIMIT'
extern "C" __global__ void rare_long_jobs(unsigned* out, const int* __restrict__ rounds) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned x = i;
  for (int s = rounds[i]; s > 0; --s) x = mix(x + s);
  out[i] = x;
}
