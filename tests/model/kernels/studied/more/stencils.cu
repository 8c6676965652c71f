// Kernels that combine each point with its neighbours.
#ifndef NX
#define NX 2048
#endif
#ifndef NY
#define NY 2048
#endif
#ifndef RADIUS
#define RADIUS 3
#endif
#ifndef BX
#define BX 32
#endif
#ifndef BY
#define BY 8
#endif

// A one-dimensional filter over a tile in shared memory.
// launch: -k fir --grid 'NX*NY/256' --block 256 --arg 'f32[NX*NY]' --arg 'f32[NX*NY+2*RADIUS]=1'
//   --arg 'f32[2*RADIUS+1]=rand'
extern "C" __global__ void fir(float* out, const float* __restrict__ in,
                               const float* __restrict__ taps) {
  __shared__ float tile[256 + 2 * RADIUS];
  for (int j = threadIdx.x; j < 256 + 2 * RADIUS; j += 256) tile[j] = in[blockIdx.x * 256 + j];
  __syncthreads();
  float sum = 0;
  for (int j = 0; j <= 2 * RADIUS; ++j) sum += taps[j] * tile[threadIdx.x + j];
  out[blockIdx.x * 256 + threadIdx.x] = sum;
}

// Averages a square from a shared tile with a halo.
// launch: -k box_blur --grid NX/BX,NY/BY --block BX,BY --arg 'f32[NY,NX]' --arg 'f32[NY,NX]=1'
extern "C" __global__ void box_blur(float* out, const float* __restrict__ in) {
  constexpr int side = 2 * RADIUS + 1;
  __shared__ float tile[BY + side - 1][BX + side - 1];
  const int x0 = blockIdx.x * BX, y0 = blockIdx.y * BY;
  for (int y = threadIdx.y; y < BY + side - 1; y += BY)
    for (int x = threadIdx.x; x < BX + side - 1; x += BX)
      tile[y][x] =
          in[min(max(y0 + y - RADIUS, 0), NY - 1) * NX + min(max(x0 + x - RADIUS, 0), NX - 1)];
  __syncthreads();
  float sum = 0;
  for (int y = 0; y < side; ++y)
    for (int x = 0; x < side; ++x) sum += tile[threadIdx.y + y][threadIdx.x + x];
  out[(y0 + threadIdx.y) * NX + x0 + threadIdx.x] = sum * (1.0f / (side * side));
}
