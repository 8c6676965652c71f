// Kernels whose loads have addresses that depend on data.
#ifndef N
#define N 1048576
#endif
#ifndef TABLE
#define TABLE 1048576
#endif
#ifndef WINDOW
#define WINDOW 1024
#endif

// Reads a table at random indices.
// launch: -k gather_random --grid 'ceil(N/256)' --block 256 --arg N --arg 'f32[N]'
//   --arg 'i32[N]=rand%TABLE' --arg 'f32[TABLE]=1'
extern "C" __global__ void gather_random(int n, float* out, const int* __restrict__ index,
                                         const float* __restrict__ table) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = table[index[i]];
}

// Averages four points of a mesh that lie within WINDOW of each point.
// launch: -k average_neighbours --grid 'ceil(N/256)' --block 256 --arg N --arg 'f32[N]'
//   --arg 'i32[4*N]=(i//4+rand%WINDOW)%N' --arg 'f32[N]=1'
extern "C" __global__ void average_neighbours(int n, float* out,
                                              const int4* __restrict__ neighbours,
                                              const float* __restrict__ value) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const int4 j = neighbours[i];
  out[i] = 0.25f * (value[j.x] + value[j.y] + value[j.z] + value[j.w]);
}
