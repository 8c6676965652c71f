// Kernels that pass once over their arrays.
#ifndef N
#define N 4194304
#endif
#ifndef BLOCK
#define BLOCK 256
#endif
#ifndef BLOCKS
#define BLOCKS 1056
#endif

struct Particle {
  float x, y, z, vx, vy, vz, mass;
};

// One element a thread: a = b + s c.
// launch: -k triad --grid 'ceil(N/BLOCK)' --block BLOCK --arg N --arg 3 --arg 'f32[N]'
//   --arg 'f32[N]=1' --arg 'f32[N]=2'
extern "C" __global__ void triad(int n, float s, float* a, const float* __restrict__ b,
                                 const float* __restrict__ c) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) a[i] = b[i] + s * c[i];
}

// Copies 16 bytes at a time in a grid-stride loop.
// launch: -k copy_vectors --grid BLOCKS --block BLOCK --arg N/4 --arg 'f32[N]' --arg 'f32[N]=1'
extern "C" __global__ void copy_vectors(int n, float4* __restrict__ out,
                                        const float4* __restrict__ in) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    out[i] = in[i];
}

// Advances an array of structures in place.
// launch: -k move_particles --grid 'ceil(N/BLOCK)' --block BLOCK --arg N --arg 0.01
//   --arg 'f32[7*N]=1'
extern "C" __global__ void move_particles(int n, float dt, Particle* particles) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  Particle& p = particles[i];
  p.x += dt * p.vx;
  p.y += dt * p.vy;
  p.z += dt * p.vz;
}

// Only writes.
// launch: -k fill --grid 'ceil(N/4/BLOCK)' --block BLOCK --arg N/4 --arg 7 --arg 'f32[N]'
extern "C" __global__ void fill(int n, float value, float4* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = make_float4(value, value, value, value);
}

// Turns packed RGB bytes into grey bytes.
// launch: -k to_grey --grid 'ceil(N/BLOCK)' --block BLOCK --arg N --arg 'u8[N]' --arg 'u8[3*N]=90'
extern "C" __global__ void to_grey(int n, unsigned char* grey,
                                   const unsigned char* __restrict__ rgb) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) grey[i] = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) >> 8;
}

// Updates three arrays in place from a fourth.
// launch: -k adam_step --grid 'ceil(N/BLOCK)' --block BLOCK --arg N --arg 0.001 --arg 'f32[N]=1'
//   --arg 'f32[N]=1' --arg 'f32[N]=1' --arg 'f32[N]=1'
extern "C" __global__ void adam_step(int n, float rate, float* weight, float* mean, float* variance,
                                     const float* gradient) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const float g = gradient[i], m = 0.9f * mean[i] + 0.1f * g,
              v = 0.999f * variance[i] + 0.001f * g * g;
  mean[i] = m;
  variance[i] = v;
  weight[i] -= rate * m * rsqrtf(v + 1e-8f);
}
