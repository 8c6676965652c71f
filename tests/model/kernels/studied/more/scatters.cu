// Kernels whose stores land far apart.
#ifndef N
#define N 2097152
#endif

// Writes each element to its place in a permutation.
// launch: -k permute --grid 'ceil(N/256)' --block 256 --arg N --arg 'f32[N]'
//   --arg 'i32[N]=(i*2654435761+12345)%N' --arg 'f32[N]=1'
extern "C" __global__ void permute(int n, float* out, const int* __restrict__ place,
                                   const float* __restrict__ in) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[place[i]] = in[i];
}
