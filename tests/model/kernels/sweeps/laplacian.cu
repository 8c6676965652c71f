// Tuning problem: block shape, and planes per thread.
#ifndef N
#define N 192
#endif
#ifndef BX
#define BX 32
#endif
#ifndef BY
#define BY 4
#endif
#ifndef PLANES
#define PLANES 1
#endif

// Seven points of a padded cube.
// launch: -k laplacian --grid N/BX,N/BY,N/PLANES --block BX,BY --arg 'f32[N,N,N]'
//   --arg 'f32[N+2,N+2,N+2]=i%11'
extern "C" __global__ void laplacian(float* __restrict__ out, const float* __restrict__ in) {
  constexpr int row = N + 2, plane = row * row;
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  for (int j = 0; j < PLANES; ++j) {
    const int z = blockIdx.z * PLANES + j;
    const float* p = in + (z + 1) * plane + (y + 1) * row + x + 1;
    out[(z * N + y) * N + x] = p[-1] + p[1] + p[-row] + p[row] + p[-plane] + p[plane] - 6 * p[0];
  }
}
