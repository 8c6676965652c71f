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
#ifndef STRIDE
#define STRIDE 2
#endif
#ifndef FIELDS
#define FIELDS 8
#endif

// Reads every STRIDE-th element, and writes them densely.
// launch: -k take_every --grid 'ceil(N/STRIDE/BLOCK)' --block BLOCK --arg N/STRIDE --arg STRIDE
//   --arg 'f32[N/STRIDE]' --arg 'f32[N]=1'
extern "C" __global__ void take_every(int n, int stride, float* out, const float* __restrict__ in) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = in[i * stride];
}

// Writes one field of each record, and so only a part of each sector.
// launch: -k set_field --grid 'ceil(N/FIELDS/BLOCK)' --block BLOCK --arg N/FIELDS --arg 'f32[N]'
extern "C" __global__ void set_field(int n, float* records) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) records[i * FIELDS + 1] = 0.5f * i;
}

// Only reads, unless it meets a NaN.
// launch: -k find_nan --grid BLOCKS --block BLOCK --arg N --arg 'f32[N]=1' --arg 'i32[1]'
extern "C" __global__ void find_nan(int n, const float* __restrict__ in, int* found) {
  bool bad = false;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    bad |= isnan(in[i]);
  if (bad) *found = 1;
}
