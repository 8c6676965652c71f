// Kernels that read constant memory.
#ifndef N
#define N 1048576
#endif
#ifndef COUNT
#define COUNT 64
#endif

__constant__ float4 centres[4000];

// Every thread scans a table of up to 64 KB.
// launch: -k nearest_centre --grid N/256 --block 256 --set 'centres=f32[16000]=rand' --arg COUNT
//   --arg 'i32[N]' --arg 'f32[4*N]=rand'
extern "C" __global__ void nearest_centre(int count, int* out, const float4* __restrict__ points) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float4 p = points[i];
  float least = INFINITY;
  int best = 0;
  for (int j = 0; j < count; ++j) {
    const float4 c = centres[j];
    const float dx = p.x - c.x, dy = p.y - c.y, dz = p.z - c.z, d = dx * dx + dy * dy + dz * dz;
    if (d < least) {
      least = d;
      best = j;
    }
  }
  out[i] = best;
}
