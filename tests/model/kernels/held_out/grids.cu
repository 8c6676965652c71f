// Stencils and products.
#ifndef N
#define N 1024
#endif
#ifndef STEPS
#define STEPS 8
#endif

// launch: -k life --grid N/32,N/8 --block 32,8 --arg 'u8[N,N]' --arg 'u8[N,N]=rand%2'
extern "C" __global__ void life(unsigned char* next, const unsigned char* __restrict__ now) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  int alive = 0;
  for (int j = N - 1; j <= N + 1; ++j) {
    for (int i = N - 1; i <= N + 1; ++i) alive += now[(y + j) % N * N + (x + i) % N];
  }
  next[y * N + x] = alive == 3 || (alive == 4 && now[y * N + x] != 0);
}

// launch: -k stream_and_collide --grid N/128,N --block 128 --arg 'f32[9,N,N]' --arg 'f32[9,N,N]=1'
extern "C" __global__ void stream_and_collide(float* next, const float* __restrict__ now) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y;
  float f[9];
  float density = 0;
  float u = 0;
  for (int d = 0; d < 9; ++d) {
    f[d] = now[(d * N + (y + N + d / 3 - 1) % N) * N + (x + N + d % 3 - 1) % N];
    density += f[d];
    u += (d % 3 - 1) * f[d];
  }
  u /= density;
  for (int d = 0; d < 9; ++d)
    next[(d * N + y) * N + x] = 0.4f * f[d] + density / 15 * (1 + 3 * (d % 3 - 1) * u - u * u);
}

// launch: -k cheapest_paths --grid N --block 256 --arg STEPS --arg 'i32[N*256]'
//   --arg 'i32[STEPS,N*256]=rand%10'
extern "C" __global__ void cheapest_paths(int rows, int* out, const int* __restrict__ wall) {
  __shared__ int cost[256];
  const int t = threadIdx.x;
  int mine = 0;
  for (int row = 0; row < rows; ++row) {
    cost[t] = mine;
    __syncthreads();
    mine = min(mine, min(cost[max(t - 1, 0)], cost[min(t + 1, 255)])) +
           wall[(row * N + blockIdx.x) * 256 + t];
    __syncthreads();
  }
  out[blockIdx.x * 256 + t] = mine;
}

// launch: -k gram_matrix --grid N/32,N/8 --block 32,8 --arg 256 --arg 'f32[N,N]'
//   --arg 'f32[N,256]=1'
extern "C" __global__ void gram_matrix(int k, float* c, const float* __restrict__ a) {
  const int j = blockIdx.x * blockDim.x + threadIdx.x;
  const int i = blockIdx.y * blockDim.y + threadIdx.y;
  float sum = 0;
  for (int p = 0; p < k; ++p) sum += a[i * k + p] * a[j * k + p];
  c[i * N + j] = sum;
}

// launch: -k product_of_doubles --grid N/32,N/32 --block 32,8 --arg 'f64[N,N]' --arg 'f64[N,N]=1'
//   --arg 'f64[N,N]=1'
extern "C" __global__ void product_of_doubles(double* c, const double* a, const double* b) {
  __shared__ double left[32][32];
  __shared__ double right[32][32];
  const int x = threadIdx.x;
  double sums[4] = {};
  for (int k = 0; k < N; k += 32) {
    for (int y = threadIdx.y; y < 32; y += 8) {
      left[y][x] = a[(blockIdx.y * 32 + y) * N + k + x];
      right[y][x] = b[(k + y) * N + blockIdx.x * 32 + x];
    }
    __syncthreads();
    for (int p = 0; p < 32; ++p) {
      for (int r = 0; r < 4; ++r) sums[r] += left[threadIdx.y + 8 * r][p] * right[p][x];
    }
    __syncthreads();
  }
  for (int r = 0; r < 4; ++r)
    c[(blockIdx.y * 32 + threadIdx.y + 8 * r) * N + blockIdx.x * 32 + x] = sums[r];
}

// Each warp multiplies 16 rows of bytes by 32 columns, from fragments in global memory.
// launch: -k product_of_bytes --grid N/32,N/64 --block 32,4 --arg 'i32[N,N]' --arg 'u8[N,N]=1'
//   --arg 'u8[N,N]=1'
extern "C" __global__ void product_of_bytes(int4* c, const uint4* __restrict__ a,
                                            const uint2* __restrict__ b) {
  const int row = blockIdx.y * 4 + threadIdx.y;
  int4 d[4] = {};
  for (int k = 0; k < N / 32; ++k) {
    const uint4 x = a[(row * (N / 32) + k) * 32 + threadIdx.x];
    for (int j = 0; j < 4; ++j) {
      const uint2 y = b[((blockIdx.x * 4 + j) * (N / 32) + k) * 32 + threadIdx.x];
      asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9},"
          "{%0,%1,%2,%3};"
          : "+r"(d[j].x), "+r"(d[j].y), "+r"(d[j].z), "+r"(d[j].w)
          : "r"(x.x), "r"(x.y), "r"(x.z), "r"(x.w), "r"(y.x), "r"(y.y));
    }
  }
  for (int j = 0; j < 4; ++j) c[(row * (N / 8) + blockIdx.x * 4 + j) * 32 + threadIdx.x] = d[j];
}

// A warp attends to the last STEPS keys, of 64 features.
// launch: -k attend_to_window --grid N --block 32,4 --arg STEPS --arg 'f32[4*N,64]'
//   --arg 'f32[4*N,64]=rand' --arg 'f32[4*N,64]=rand' --arg 'f32[4*N,64]=rand'
extern "C" __global__ void attend_to_window(int window, float2* out, const float2* q,
                                            const float2* k, const float2* v) {
  const int i = blockIdx.x * 4 + threadIdx.y;
  const float2 query = q[i * 32 + threadIdx.x];
  float2 sum = {};
  float total = 0;
  for (int j = max(i - window, 0); j <= i; ++j) {
    const float2 key = k[j * 32 + threadIdx.x];
    float score = query.x * key.x + query.y * key.y;
    for (int lane = 16; lane != 0; lane /= 2) score += __shfl_xor_sync(~0U, score, lane);
    const float weight = expf(score / 8);
    const float2 value = v[j * 32 + threadIdx.x];
    sum = {sum.x + weight * value.x, sum.y + weight * value.y};
    total += weight;
  }
  out[i * 32 + threadIdx.x] = {sum.x / total, sum.y / total};
}
