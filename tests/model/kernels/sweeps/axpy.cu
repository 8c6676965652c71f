// Tuning problem: vector width, items per thread and block size.
#ifndef N
#define N 8388608
#endif
#ifndef WIDTH
#define WIDTH 1
#endif
#ifndef ITEMS
#define ITEMS 1
#endif
#ifndef BLOCK
#define BLOCK 256
#endif

struct alignas(4 * WIDTH) Vector {
  float x[WIDTH];
};

// Computes out = a x + y.
// launch: -k axpy --grid N/WIDTH/ITEMS/BLOCK --block BLOCK --arg 2 --arg 'f32[N]'
//   --arg 'f32[N]=i%7' --arg 'f32[N]=1'
extern "C" __global__ void axpy(float a, Vector* __restrict__ out, const Vector* __restrict__ x,
                                const Vector* __restrict__ y) {
#pragma unroll
  for (int j = 0; j < ITEMS; ++j) {
    const int i = (blockIdx.x * ITEMS + j) * BLOCK + threadIdx.x;
    const Vector p = x[i];
    Vector q = y[i];
    for (int k = 0; k < WIDTH; ++k) q.x[k] += a * p.x[k];
    out[i] = q;
  }
}
