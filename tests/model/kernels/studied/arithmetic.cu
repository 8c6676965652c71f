// Kernels bound by their arithmetic.
#ifndef N
#define N 1048576
#endif
#ifndef STEPS
#define STEPS 64
#endif
#ifndef BODIES
#define BODIES 2048
#endif

__device__ __noinline__ float integrand(float x, float k) {
  return __expf(-k * x * x) * (1 + x * (0.5f + 0.25f * x));
}

// Sums the pull of BODIES bodies, a shared tile at a time.
// launch: -k gravity --grid N/128 --block 128 --arg BODIES --arg 'f32[4*N]' --arg 'f32[4*N]=rand'
extern "C" __global__ void gravity(int count, float4* out, const float4* __restrict__ bodies) {
  __shared__ float4 tile[128];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float4 p = bodies[i];
  float4 a = {};
  for (int j0 = 0; j0 < count; j0 += 128) {
    tile[threadIdx.x] = bodies[j0 + threadIdx.x];
    __syncthreads();
    for (int j = 0; j < 128; ++j) {
      const float4 q = tile[j];
      const float dx = q.x - p.x, dy = q.y - p.y, dz = q.z - p.z,
                  r = rsqrtf(dx * dx + dy * dy + dz * dz + 1e-4f), s = q.w * r * r * r;
      a.x += s * dx;
      a.y += s * dy;
      a.z += s * dz;
    }
    __syncthreads();
  }
  out[i] = a;
}

// Makes random numbers with wide multiplications, and counts those in a circle.
// launch: -k philox --grid N/256 --block 256 --arg STEPS --arg 'i32[N]'
extern "C" __global__ void philox(int steps, int* out) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  int inside = 0;
  for (int s = 0; s < steps; ++s) {
    uint4 c = make_uint4(i, s, 0, 0);
    for (unsigned r = 0; r < 10; ++r)
      c = make_uint4(__umulhi(0xcd9e8d57, c.z) ^ c.y ^ r * 0x9e3779b9, 0xcd9e8d57 * c.z,
                     __umulhi(0xd2511f53, c.x) ^ c.w ^ r * 0xbb67ae85, 0xd2511f53 * c.x);
    const float x = c.x * 0x1p-32f, y = c.y * 0x1p-32f;
    inside += x * x + y * y < 1;
  }
  out[i] = inside;
}

// Adds, rotates and xors a state of sixteen words.
// launch: -k chacha --grid N/256 --block 256 --arg STEPS --arg 'u32[N]'
extern "C" __global__ void chacha(int steps, unsigned* out) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned x[16];
  for (int j = 0; j < 16; ++j) x[j] = 0x61707865u * j + i;
  auto half = [&](int a, int b, int d, int shift) {
    x[a] += x[b];
    x[d] ^= x[a];
    x[d] = __funnelshift_l(x[d], x[d], shift);
  };
  for (int s = 0; s < steps; ++s) {
#pragma unroll
    for (int q = 0; q < 8; ++q) {
      const int a = q % 4, b = 4 + (a + q / 4) % 4, c = 8 + (a + q / 4 * 2) % 4,
                d = 12 + (a + q / 4 * 3) % 4;
      half(a, b, d, 16);
      half(c, d, b, 12);
      half(a, b, d, 8);
      half(c, d, b, 7);
    }
  }
  unsigned folded = 0;
  for (int j = 0; j < 16; ++j) folded ^= x[j];
  out[i] = folded;
}

// Takes 64-bit remainders by a modulus known only at run time.
// launch: -k modular_powers --grid N/256 --block 256 --arg STEPS --arg 4294967291 --arg 'u64[N]'
extern "C" __global__ void modular_powers(int steps, unsigned long long modulus,
                                          unsigned long long* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned long long x = i + 100000;
  for (int s = 0; s < steps; ++s) x = (x * x + 1) % modulus;
  out[i] = x;
}

// Solves Kepler's equation with the double-precision math library.
// launch: -k kepler --grid N/256 --block 256 --arg STEPS --arg 'f64[N]' --arg 'f64[N]=6*rand'
extern "C" __global__ void kepler(int steps, double* out, const double* __restrict__ in) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const double mean = in[i];
  double e = mean;
  for (int s = 0; s < steps; ++s) e -= (e - 0.3 * sin(e) - mean) / (1 - 0.3 * cos(e));
  out[i] = atan2(sin(e), cos(e) - 0.3);
}

// Integrates a function that is not inlined.
// launch: -k simpson --grid N/256 --block 256 --arg STEPS --arg 'f32[N]' --arg 'f32[N]=rand'
extern "C" __global__ void simpson(int steps, float* out, const float* __restrict__ in) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float k = in[i], h = 1.0f / steps;
  float sum = 0;
  for (int s = 0; s < steps; ++s) sum += 2 * integrand(s * h, k) + 4 * integrand((s + 0.5f) * h, k);
  out[i] = sum * h / 6;
}
