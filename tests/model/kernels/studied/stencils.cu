// Kernels that combine each point with its neighbours.
#ifndef NX
#define NX 2048
#endif
#ifndef NY
#define NY 2048
#endif
#ifndef NZ
#define NZ 64
#endif
#ifndef BX
#define BX 32
#endif
#ifndef BY
#define BY 8
#endif

// Five points, straight from global memory.
// launch: -k jacobi --grid NX/BX,NY/BY --block BX,BY --arg NX --arg NY --arg 'f32[NY,NX]'
//   --arg 'f32[NY,NX]=1'
extern "C" __global__ void jacobi(int nx, int ny, float* out, const float* __restrict__ in) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y,
            i = y * nx + x;
  if (x > 0 && x < nx - 1 && y > 0 && y < ny - 1)
    out[i] = 0.25f * (in[i - 1] + in[i + 1] + in[i - nx] + in[i + nx]);
}

// Seven points in three dimensions. Each thread walks up a column.
// launch: -k heat_marching --grid NX/BX,NY/BY --block BX,BY --arg NZ --arg 'f32[NZ,NY,NX]'
//   --arg 'f32[NZ,NY,NX]=1'
extern "C" __global__ void heat_marching(int nz, float* __restrict__ out,
                                         const float* __restrict__ in) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x == 0 || y == 0 || x == NX - 1 || y == NY - 1) return;
  int i = y * NX + x + NX * NY;
  float below = in[i - NX * NY], here = in[i];
  for (int z = 1; z < nz - 1; ++z, i += NX * NY) {
    const float above = in[i + NX * NY];
    out[i] = 0.4f * here + 0.1f * (below + above + in[i - 1] + in[i + 1] + in[i - NX] + in[i + NX]);
    below = here;
    here = above;
  }
}

// Twenty-seven points in double precision, with a thread for each point.
// launch: -k smooth_cube --grid NX/BX,NY/BY,NZ --block BX,BY --arg 'f64[NZ,NY,NX]'
//   --arg 'f64[NZ+2,NY+2,NX+2]=1'
extern "C" __global__ void smooth_cube(double* out, const double* __restrict__ in) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y,
            z = blockIdx.z;
  double sum = 0;
  for (int c = 0; c < 3; ++c)
    for (int b = 0; b < 3; ++b)
      for (int a = 0; a < 3; ++a)
        sum += in[((z + c) * (NY + 2) + y + b) * (NX + 2) + x + a] *
               ((1 + a % 2) * (1 + b % 2) * (1 + c % 2) / 64.0);
  out[(z * NY + y) * NX + x] = sum;
}

// Finds the edges in an image of bytes.
// launch: -k sobel --grid NX/BX,NY/BY --block BX,BY --arg 'u8[NY,NX]'
//   --arg 'u8[NY+2,NX+2]=rand%256'
extern "C" __global__ void sobel(unsigned char* out, const unsigned char* __restrict__ in) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  const unsigned char *a = in + y * (NX + 2) + x, *b = a + NX + 2, *c = b + NX + 2;
  const int dx = a[2] + 2 * b[2] + c[2] - a[0] - 2 * b[0] - c[0],
            dy = c[0] + 2 * c[1] + c[2] - a[0] - 2 * a[1] - a[2];
  out[y * NX + x] = min(abs(dx) + abs(dy), 255);
}
