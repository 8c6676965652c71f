// Kernels that reach their memory in each of the ways that a capture must follow. The tests of
// `exec --capture` run it on both devices. With an argument, it does the work in a forked child.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <vector>

constexpr int n = 1000;

struct Node {
  Node* next;
  long value;
};

struct Pair {
  unsigned salt;
  unsigned unused;
  const int* from;
  int* to;
};

__constant__ int factor;
__device__ int total = 5;
__device__ int* table;

__global__ void pooled(const float* x, float* y, float a, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) y[i] += a * x[i];
}

/// Its first two members spell an address by chance, as a number and stale padding can.
__global__ void in_struct(Pair pair, unsigned salt) {
  pair.to[threadIdx.x] = 2 * pair.from[threadIdx.x] + (pair.salt != salt);
}

__global__ void walk(const Node* node, int* sum) {
  for (*sum = 0; node != nullptr; node = node->next) *sum += node->value;
}

__global__ void variables(int* out) { *out = total += factor * table[3]; }

/// Its input has the bits of an address, and is only data.
__global__ void lookalike(const unsigned* in, unsigned* out) { *out = in[0] == in[2]; }

/// It gets to what lies after `second` from `first`.
__global__ void relative(const int* first, int* second, long distance) {
  second[0] = first[0] + first[distance + 1];
}

__global__ void textured(cudaTextureObject_t texture, int* out) {
  *out = tex1Dfetch<int>(texture, 1);
}

__global__ void in_graph(int* count) { ++*count; }

template <class T>
T* on_device(const std::vector<T>& values, T* place = nullptr) {
  if (place == nullptr) cudaMalloc(&place, values.size() * sizeof(T));
  cudaMemcpy(place, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice);
  return place;
}

template <class T>
T fetched(const T* place) {
  T value{};
  cudaMemcpy(&value, place, sizeof value, cudaMemcpyDeviceToHost);
  return value;
}

void use_pool() {
  char* pool = nullptr;
  cudaMalloc(&pool, 16 << 20);
  cudaMemset(pool, 0x5a, 16 << 20);
  std::vector<float> ramp(n);
  for (int i = 0; i < n; ++i) ramp[i] = i;
  float* x = on_device(ramp, reinterpret_cast<float*>(pool + (1 << 20)));
  float* y = on_device(std::vector<float>(n, 1), reinterpret_cast<float*>(pool + (9 << 20)));
  for (int i = 0; i < 3; ++i) pooled<<<8, 128>>>(x, y, 2, n);
  std::printf("pooled %g\n", fetched(y + 10));

  int* first = on_device<int>({30}, reinterpret_cast<int*>(pool + (2 << 20)));
  int* second = on_device<int>({0, 12}, first + 1024);
  relative<<<1, 1>>>(first, second, 1024);
  std::printf("relative %d\n", fetched(second));
}

void use_pointers(int* out) {
  int* numbers = on_device<int>({1, 2, 3, 4});
  int* doubled = on_device<int>({0, 0, 0, 0});
  const auto bits = reinterpret_cast<std::uintptr_t>(numbers);
  const unsigned low = bits, high = bits >> 32;
  in_struct<<<1, 4>>>({low, high, numbers, doubled}, low);
  std::printf("in_struct %d\n", fetched(doubled + 3));

  Node* head = nullptr;
  for (int value : {100, 20, 3}) head = on_device<Node>({{head, value}});
  walk<<<1, 1>>>(head, out);
  std::printf("walk %d\n", fetched(out));

  const int seven = 7;
  cudaMemcpyToSymbol(factor, &seven, sizeof seven);
  cudaMemcpyToSymbol(table, &numbers, sizeof numbers);
  variables<<<1, 1>>>(out);
  std::printf("variables %d\n", fetched(out));

  lookalike<<<1, 1>>>(on_device<unsigned>({low, high, low, 0}), reinterpret_cast<unsigned*>(out));
  std::printf("lookalike %d\n", fetched(out));
}

void use_texture_and_graph(int* out) {
  cudaResourceDesc resource{cudaResourceTypeLinear};
  resource.res.linear = {on_device<int>({8, 9}), cudaCreateChannelDesc<int>(), 2 * sizeof(int)};
  const cudaTextureDesc reading{};
  cudaTextureObject_t texture = 0;
  cudaCreateTextureObject(&texture, &resource, &reading, nullptr);
  textured<<<1, 1>>>(texture, out);
  std::printf("textured %d\n", fetched(out));

  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  in_graph<<<1, 1, 0, stream>>>(out);
  in_graph<<<1, 1, 0, stream>>>(out);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&executable, graph);
  for (int i = 0; i < 5; ++i) cudaGraphLaunch(executable, stream);
  cudaStreamSynchronize(stream);
  std::printf("in_graph %d\n", fetched(out));
}

int main(int count, char**) {
  if (int status = 0; count > 1 && fork() != 0) return wait(&status) < 0 || status != 0;
  int* out = on_device<int>({0});
  use_pool();
  use_pointers(out);
  use_texture_and_graph(out);
  const bool has_failed = cudaDeviceSynchronize() != cudaSuccess;
  std::fflush(stdout);
  if (count > 1) _exit(has_failed);
  return has_failed;
}
