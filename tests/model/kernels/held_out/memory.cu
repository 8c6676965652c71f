// Kernels that move memory, in order and out of it.
#ifndef N
#define N 4194304
#endif
#ifndef TABLE
#define TABLE 1048576
#endif
#ifndef WIDTH
#define WIDTH 64
#endif

// launch: -k gated_unit --grid N/256 --block 256 --arg 'f32[N]' --arg 'f32[2*N]=rand'
extern "C" __global__ void gated_unit(float* out, const float* __restrict__ in) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int at = i / 1024 * 2048 + i % 1024;
  const float gate = in[at];
  out[i] = in[at + 1024] * gate / (1 + __expf(-gate));
}

// launch: -k quantise --grid N/512 --block 128 --arg 'u8[N]' --arg 'f32[N]=rand'
extern "C" __global__ void quantise(uchar4* out, const float4* __restrict__ in) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float4 x = in[i];
  const auto level = [](float v) { return min(max(__float2int_rn(v * 255), 0), 255); };
  out[i] = make_uchar4(level(x.x), level(x.y), level(x.z), level(x.w));
}

// Each thread copies a run of WIDTH elements.
// launch: -k copy_runs --grid N/WIDTH/128 --block 128 --arg WIDTH --arg 'f64[N]' --arg 'f64[N]=1'
extern "C" __global__ void copy_runs(int width, double* out, const double* in) {
  const int first = (blockIdx.x * blockDim.x + threadIdx.x) * width;
  for (int j = 0; j < width; ++j) out[first + j] = 2 * in[first + j];
}

// launch: -k probe_table --grid N/256 --block 256 --arg 'i32[N]' --arg 'u32[N]=rand'
//   --arg 'u32[TABLE]=rand%3'
extern "C" __global__ void probe_table(int* steps, const unsigned* __restrict__ keys,
                                       const unsigned* __restrict__ slots) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned first = keys[i] * 2654435761U >> 4;
  int step = 0;
  while (step < 32 && slots[(first + step) % TABLE] != 0) ++step;
  steps[i] = step;
}

// launch: -k rotate_image --grid 2048/16,N/2048/16 --block 16,16 --arg 'f32[N]' --arg 'f32[N]=1'
extern "C" __global__ void rotate_image(float* out, const float* __restrict__ in) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  const float u = 0.8f * x + 0.6f * y;
  const float v = 0.8f * y - 0.6f * x + 1300;
  const auto at = [&](int i, int j) { return in[j % (N / 2048) * 2048 + i % 2048]; };
  const int i = u;
  const int j = v;
  out[y * 2048 + x] = (1 - (v - j)) * ((1 - (u - i)) * at(i, j) + (u - i) * at(i + 1, j)) +
                      (v - j) * ((1 - (u - i)) * at(i, j + 1) + (u - i) * at(i + 1, j + 1));
}

// launch: -k mark_visited --grid N/256 --block 256 --arg 'u8[TABLE]' --arg 'i32[N]=rand%TABLE'
extern "C" __global__ void mark_visited(unsigned char* visited, const int* __restrict__ to) {
  visited[to[blockIdx.x * blockDim.x + threadIdx.x]] = 1;
}

// launch: -k channels_last --grid N/256 --block 256 --arg 'f32[N]' --arg 'f32[N]=1'
extern "C" __global__ void channels_last(float* out, const float* __restrict__ in) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i % (N / WIDTH) * WIDTH + i / (N / WIDTH)] = in[i];
}

// launch: -k sparse_columns --grid N/16/256 --block 256 --arg 'f32[N/16]' --arg 'f32[N]=1'
//   --arg 'i32[N]=(i+rand%TABLE)%(N/16)' --arg 'f32[N/16]=1'
extern "C" __global__ void sparse_columns(float* y, const float* value, const int* column,
                                          const float* x) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int j = 0; j < 16; ++j) sum += value[j * (N / 16) + row] * x[column[j * (N / 16) + row]];
  y[row] = sum;
}
