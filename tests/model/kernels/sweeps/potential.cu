// Tuning problem: points per thread, unrolling and block size.
#ifndef N
#define N 65536
#endif
#ifndef ATOMS
#define ATOMS 512
#endif
#ifndef POINTS
#define POINTS 1
#endif
#ifndef FACTOR
#define FACTOR 1
#endif
#ifndef BLOCK
#define BLOCK 128
#endif

// Sums the potential of all the atoms at each point of a plane.
// launch: -k potential --grid N/POINTS/BLOCK --block BLOCK --arg ATOMS --arg 'f32[N]'
//   --arg 'f32[4*ATOMS]=rand'
extern "C" __global__ void potential(int count, float* out, const float4* __restrict__ atoms) {
  constexpr int factor = FACTOR;
  const int first = (blockIdx.x * blockDim.x + threadIdx.x) * POINTS;
  const float x = first % 256 / 256.0f, y = first / 256 / 256.0f;
  float sums[POINTS] = {};
#pragma unroll factor
  for (int j = 0; j < count; ++j) {
    const float4 a = atoms[j];
    const float rest = (y - a.y) * (y - a.y) + a.z * a.z + 0.01f;
    for (int p = 0; p < POINTS; ++p) {
      const float dx = x + p / 256.0f - a.x;
      sums[p] += a.w * rsqrtf(dx * dx + rest);
    }
  }
  for (int p = 0; p < POINTS; ++p) out[first + p] = sums[p];
}
