// Kernels whose stores land far apart.
#ifndef N
#define N 2097152
#endif
#ifndef BUCKETS
#define BUCKETS 64
#endif
#ifndef WIDTH
#define WIDTH 32
#endif

// Puts complex numbers in the order that an FFT needs.
// launch: -k reverse_bits --grid N/256 --block 256 --arg 'log2(N)' --arg 'f32[2*N]'
//   --arg 'f32[2*N]=1'
extern "C" __global__ void reverse_bits(int bits, float2* out, const float2* __restrict__ in) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  out[__brev(i) >> (32 - bits)] = in[i];
}

// Splits interleaved samples into one array for each channel.
// launch: -k deinterleave --grid 'ceil(N/256)' --block 256 --arg N --arg 'f32[N]' --arg 'f32[N]=1'
extern "C" __global__ void deinterleave(int n, float* out, const float* __restrict__ in) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i % BUCKETS * (n / BUCKETS) + i / BUCKETS] = in[i];
}

// Moves whole rows to permuted places.
// launch: -k scatter_rows --grid N/4/256 --block 256 --arg 'f32[N]'
//   --arg 'i32[N/WIDTH]=(i*40503+7)%(N//WIDTH)' --arg 'f32[N]=1'
extern "C" __global__ void scatter_rows(float4* out, const int* __restrict__ place,
                                        const float4* __restrict__ in) {
  constexpr int vectors = WIDTH / 4;
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[place[i / vectors] * vectors + i % vectors] = in[i];
}
