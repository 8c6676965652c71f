// Kernels whose lanes, warps or blocks do unequal work.
#ifndef N
#define N 1048576
#endif
#ifndef SIDE
#define SIDE 1024
#endif
#ifndef LIMIT
#define LIMIT 256
#endif

// Iterates each point until it escapes.
// launch: -k mandelbrot --grid SIDE/16,SIDE/16 --block 16,16 --arg LIMIT --arg 'i32[SIDE,SIDE]'
extern "C" __global__ void mandelbrot(int limit, int* out) {
  const int px = blockIdx.x * blockDim.x + threadIdx.x, py = blockIdx.y * blockDim.y + threadIdx.y;
  const float cx = px * (3.0f / SIDE) - 2.1f, cy = py * (3.0f / SIDE) - 1.5f;
  float x = 0, y = 0;
  int n = 0;
  for (; n < limit && x * x + y * y < 4; ++n) {
    const float next = x * x - y * y + cx;
    y = 2 * x * y + cy;
    x = next;
  }
  out[py * SIDE + px] = n;
}

// Counts each number's steps to one.
// launch: -k collatz --grid N/256 --block 256 --arg LIMIT --arg 'i32[N]'
extern "C" __global__ void collatz(int limit, int* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned long long x = i + 1;
  int n = 0;
  for (; x != 1 && n < limit; ++n) x = x % 2 ? 3 * x + 1 : x / 2;
  out[i] = n;
}

// Each point meets the points before it, so later blocks work longer.
// launch: -k triangle_of_pairs --grid N/128 --block 128 --arg 'i32[N]' --arg 'f32[2*N]=rand'
extern "C" __global__ void triangle_of_pairs(int* out, const float2* __restrict__ points) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float2 p = points[i];
  int close = 0;
  for (int j = 0; j < i; ++j) {
    const float dx = points[j].x - p.x, dy = points[j].y - p.y;
    close += dx * dx + dy * dy < 0.01f;
  }
  out[i] = close;
}
