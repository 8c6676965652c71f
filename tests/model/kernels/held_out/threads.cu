// Long work in each thread: local arrays, spills and divergence, on full and on tiny grids.
#ifndef BLOCKS
#define BLOCKS 1056
#endif
#ifndef STEPS
#define STEPS 64
#endif
#ifndef MINB
#define MINB 1
#endif
#ifndef SIZE
#define SIZE 32
#endif

// launch: -k keep_largest --grid BLOCKS --block 128 --arg STEPS --arg 'f32[SIZE,BLOCKS*128]'
//   --arg 'f32[STEPS,BLOCKS*128]=rand'
extern "C" __global__ void keep_largest(int n, float* out, const float* __restrict__ in) {
  const int t = blockIdx.x * blockDim.x + threadIdx.x;
  float heap[SIZE] = {};
  for (int i = 0; i < n; ++i) {
    const float x = in[i * BLOCKS * 128 + t];
    if (x <= heap[0]) continue;
    int at = 0;
    for (int child = 1; child < SIZE; child = 2 * at + 1) {
      child += child + 1 < SIZE && heap[child + 1] < heap[child];
      if (heap[child] >= x) break;
      heap[at] = heap[child];
      at = child;
    }
    heap[at] = x;
  }
  for (int i = 0; i < SIZE; ++i) out[i * BLOCKS * 128 + t] = heap[i];
}

// launch: -k knapsack --grid BLOCKS --block 128 --arg STEPS --arg SIZE --arg 'i32[BLOCKS*128]'
//   --arg 'i32[STEPS]=1+rand%7'
extern "C" __global__ void knapsack(int items, int room, int* out, const int* __restrict__ weight) {
  const int t = blockIdx.x * blockDim.x + threadIdx.x;
  int best[SIZE] = {};
  for (int i = 0; i < items; ++i) {
    for (int c = room - 1; c >= weight[i]; --c)
      best[c] = max(best[c], best[c - weight[i]] + (t ^ i) % 16);
  }
  out[t] = best[room - 1];
}

// launch: -k butterflies --grid BLOCKS --block 256 --arg STEPS --arg 'f32[64,BLOCKS*256]=1'
extern "C" __global__ void __launch_bounds__(256, MINB) butterflies(int rounds, float* data) {
  const int t = blockIdx.x * blockDim.x + threadIdx.x;
  float x[64];
#pragma unroll
  for (int i = 0; i < 64; ++i) x[i] = data[i * BLOCKS * 256 + t];
  for (int round = 0; round < rounds; ++round) {
#pragma unroll
    for (int k = 0; k < 6 * 64; ++k) {
      const int i = k % 64;
      const int j = i | 1 << k / 64;
      if (i == j) continue;
      const float sum = 0.5f * x[i] + x[j];
      x[j] = 0.5f * x[j] - x[i];
      x[i] = sum;
    }
  }
#pragma unroll
  for (int i = 0; i < 64; ++i) data[i * BLOCKS * 256 + t] = x[i];
}

// launch: -k common_divisors --grid BLOCKS --block 256 --arg 'u32[BLOCKS*256]'
//   --arg 'u32[2,BLOCKS*256]=rand'
extern "C" __global__ void common_divisors(unsigned* out, const unsigned* __restrict__ in) {
  const int t = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned a = in[t];
  unsigned b = in[BLOCKS * 256 + t];
  while (b != 0) {
    const unsigned rest = a % b;
    a = b;
    b = rest;
  }
  out[t] = a;
}

// launch: -k scatter_photons --grid BLOCKS --block 128 --arg STEPS --arg 'f32[BLOCKS*128]'
extern "C" __global__ void scatter_photons(int most, float* out) {
  const int t = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned state = t * 747796405U + 1;
  const auto next = [&] {
    state = state * 1664525U + 1013904223U;
    return ((state ^ state >> 15) >> 8) / 16777216.0f + 1e-8f;
  };
  float depth = 0;
  float cosine = 1;
  for (int step = 0; step < most && depth >= 0; ++step) {
    depth -= cosine * logf(next());
    const float event = next();
    if (event < 0.01f) break;
    cosine = event < 0.5f ? cospif(next()) : cosine * sqrtf(next());
  }
  out[t] = depth;
}

// launch: -k checksums --grid BLOCKS --block 256 --arg STEPS --arg 'u32[BLOCKS*256]'
//   --arg 'u32[256]=rand'
extern "C" __global__ void checksums(int n, unsigned* out, const unsigned* __restrict__ given) {
  __shared__ unsigned table[256];
  table[threadIdx.x] = given[threadIdx.x];
  __syncthreads();
  unsigned crc = blockIdx.x * blockDim.x + threadIdx.x;
  for (int i = 0; i < n; ++i) crc = table[(crc ^ i) & 255] ^ crc >> 8;
  out[blockIdx.x * blockDim.x + threadIdx.x] = crc;
}

// launch: -k discount --grid BLOCKS --block 128 --arg STEPS --arg 'f64[BLOCKS*128]'
extern "C" __global__ void discount(int years, double* out) {
  const int t = blockIdx.x * blockDim.x + threadIdx.x;
  const double rate = 0.01 + 1e-7 * t;
  double value = 0;
  for (int year = 1; year <= years; ++year) value += exp(-rate * year) / (1 + rate * year);
  out[t] = value;
}
