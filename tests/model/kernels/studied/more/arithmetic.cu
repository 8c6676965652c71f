// Kernels bound by their arithmetic.
#ifndef N
#define N 1048576
#endif
#ifndef STEPS
#define STEPS 64
#endif

// Integrates the Lorenz system in double precision.
// launch: -k lorenz --grid N/256 --block 256 --arg STEPS --arg 'f64[N]' --arg 'f64[N]=rand'
extern "C" __global__ void lorenz(int steps, double* out, const double* __restrict__ in) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  double x = in[i], y = 1, z = 20;
  for (int s = 0; s < steps; ++s) {
    const double dx = 10 * (y - x), dy = x * (28 - z) - y, dz = x * y - 8.0 / 3 * z;
    x += 0.002 * dx;
    y += 0.002 * dy;
    z += 0.002 * dz;
  }
  out[i] = x + y + z;
}

// A chain of divisions in single precision.
// launch: -k continued_fraction --grid N/256 --block 256 --arg STEPS --arg 'f32[N]'
//   --arg 'f32[N]=rand+1'
extern "C" __global__ void continued_fraction(int steps, float* out, const float* __restrict__ in) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float x = in[i];
  float f = 1;
  for (int s = steps; s > 0; --s) f = x + s / f;
  out[i] = f;
}

// Prices options with the single-precision math library.
// launch: -k black_scholes --grid N/256 --block 256 --arg 'f32[N]' --arg 'f32[N]'
//   --arg 'f32[N]=5+i%25' --arg 'f32[N]=1+i%99' --arg 'f32[N]=0.25+i%9'
extern "C" __global__ void black_scholes(float* call, float* put, const float* __restrict__ price,
                                         const float* __restrict__ strike,
                                         const float* __restrict__ years) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float s = price[i], x = strike[i], t = years[i], spread = 0.3f * sqrtf(t),
              d = (logf(s / x) + 0.065f * t) / spread, discounted = x * expf(-0.02f * t);
  const float c = s * normcdff(d) - discounted * normcdff(d - spread);
  call[i] = c;
  put[i] = c - s + discounted;
}
