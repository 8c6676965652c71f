// Tuning problem: tile size, padding and block height.
#ifndef N
#define N 3072
#endif
#ifndef TILE
#define TILE 32
#endif
#ifndef PAD
#define PAD 1
#endif
#ifndef HEIGHT
#define HEIGHT 8
#endif

// Turns each tile in shared memory.
// launch: -k transpose --grid N/TILE,N/TILE --block TILE,HEIGHT --arg 'f32[N,N]'
//   --arg 'f32[N,N]=i'
extern "C" __global__ void transpose(float* __restrict__ out, const float* __restrict__ in) {
  __shared__ float tile[TILE][TILE + PAD];
  const int x0 = blockIdx.x * TILE, y0 = blockIdx.y * TILE;
  for (int j = 0; j < TILE; j += HEIGHT)
    tile[threadIdx.y + j][threadIdx.x] = in[(y0 + threadIdx.y + j) * N + x0 + threadIdx.x];
  __syncthreads();
  for (int j = 0; j < TILE; j += HEIGHT)
    out[(x0 + threadIdx.y + j) * N + y0 + threadIdx.x] = tile[threadIdx.x][threadIdx.y + j];
}
