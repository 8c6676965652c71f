// Kernels that read constant memory.
#ifndef N
#define N 1048576
#endif
#ifndef COUNT
#define COUNT 64
#endif
#ifndef SPREAD
#define SPREAD 256
#endif

__constant__ float coefficients[1024];

__constant__ unsigned palette[256];

// Every lane reads the same coefficient.
// launch: -k chebyshev --grid N/256 --block 256 --set 'coefficients=f32[1024]=rand' --arg COUNT
//   --arg 'f32[N]' --arg 'f32[N]=rand'
extern "C" __global__ void chebyshev(int count, float* out, const float* __restrict__ in) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float x = in[i];
  float a = 0, b = 0;
  for (int j = count - 1; j >= 0; --j) {
    const float next = 2 * x * a - b + coefficients[j];
    b = a;
    a = next;
  }
  out[i] = a - x * b;
}

// The lanes read up to SPREAD different entries.
// launch: -k apply_palette --grid N/256 --block 256 --set 'palette=u32[256]=rand' --arg 'u32[N]'
//   --arg 'u8[N]=rand%SPREAD'
extern "C" __global__ void apply_palette(unsigned* out, const unsigned char* __restrict__ in) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = palette[in[i]];
}
