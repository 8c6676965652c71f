// The held-out workloads' loops and rows. Do not read on if you tune the CPU device: see
// held_out.hpp.
#include "tests/bench/held_out.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "held_out_kernels.hpp"
#include "tests/bench/in_parallel.hpp"
#include "tests/bench/loops.hpp"

namespace ptxlab::bench {
namespace {

void held_out_0(float* out, const float* temp, const float* power, int n, float rate, float rx,
                float ry, float rz) {
  in_parallel(n, [=](int y) {
    const float* row = temp + y * n;
    const float* above = temp + std::max(y - 1, 0) * n;
    const float* below = temp + std::min(y + 1, n - 1) * n;
    for (int x = 0; x < n; ++x) {
      const float t = row[x];
      const float flow = (row[std::max(x - 1, 0)] + row[std::min(x + 1, n - 1)] - 2 * t) / rx +
                         (above[x] + below[x] - 2 * t) / ry + (300 - t) / rz;
      out[y * n + x] = t + rate * (power[y * n + x] + flow);
    }
  });
}

void held_out_1(float* loss, const float* logits, const float* targets, int n) {
  in_parallel(n, [=](int i) {
    const float x = logits[i];
    loss[i] = std::max(x, 0.0F) - x * targets[i] + std::log1p(std::exp(-std::abs(x)));
  });
}

void held_out_2(float* y, const float* a, const float* b, const float* x, float alpha, float beta,
                int n) {
  in_parallel(n, [=](int i) {
    y[i] = alpha * std::inner_product(x, x + n, a + i * n, 0.0F) +
           beta * std::inner_product(x, x + n, b + i * n, 0.0F);
  });
}

void held_out_3(int* out, const int* wall, int cols, int steps) {
  constexpr int band = 4096;
  in_parallel(cols / band, [=](int part) {
    const int first = std::max(part * band - steps, 0);
    const int count = std::min((part + 1) * band + steps, cols) - first;
    std::vector<int> costs(wall + first, wall + first + count);
    std::vector<int> next(count);
    for (int row = 1; row <= steps; ++row) {
      for (int x = 0; x < count; ++x) {
        next[x] = wall[row * cols + first + x] + std::min({costs[std::max(x - 1, 0)], costs[x],
                                                           costs[std::min(x + 1, count - 1)]});
      }
      costs.swap(next);
    }
    std::copy_n(costs.begin() + (part * band - first), band, out + part * band);
  });
}

void held_out_4(float* out, const float* c, const float* a, float alpha, float beta, int n, int m) {
  in_parallel(n, [=](int i) {
    for (int j = 0; j <= i; ++j) {
      float sum = beta * c[i * n + j];
      for (int k = 0; k < m; ++k) sum += alpha * a[i * m + k] * a[j * m + k];
      out[i * n + j] = sum;
    }
  });
}

void held_out_5(int* membership, const float* points, const float* centres, int n, int clusters,
                int features) {
  in_parallel(n, [=](int point) {
    float least = INFINITY;
    for (int c = 0; c < clusters; ++c) {
      float sum = 0;
      for (int f = 0; f < features; ++f) {
        const float d = points[f * n + point] - centres[c * features + f];
        sum += d * d;
      }
      if (sum < least) {
        least = sum;
        membership[point] = c;
      }
    }
  });
}

void held_out_6(int* out, const unsigned char* a, const unsigned char* b, const int* similarity,
                int pairs, int penalty) {
  constexpr int length = 32;
  in_parallel(pairs, [=](int pair) {
    std::array<std::array<int, length + 1>, length + 1> score{};
    for (int i = 0; i <= length; ++i) score[0][i] = score[i][0] = -i * penalty;
    for (int i = 0; i < length; ++i) {
      for (int j = 0; j < length; ++j) {
        const int match = similarity[a[pair * length + i] * 20 + b[pair * length + j]];
        score[i + 1][j + 1] =
            std::max({score[i][j] + match, score[i][j + 1] - penalty, score[i + 1][j] - penalty});
        out[(pair * length + i) * length + j] = score[i + 1][j + 1];
      }
    }
  });
}

void held_out_7(float* next, const float* e, const float* hz, const float* source, int nx, int ny,
                int t) {
  in_parallel(nx, [=](int i) {
    next[i * ny] = e[i * ny];
    for (int at = i * ny + 1; at < (i + 1) * ny; ++at) next[at] = e[at] - (hz[at] - hz[at - 1]) / 2;
    for (int at = i * ny; at < (i + 1) * ny; ++at)
      next[nx * ny + at] = i == 0 ? source[t] : e[nx * ny + at] - (hz[at] - hz[at - ny]) / 2;
  });
}

void held_out_8(float* out, const float* in, int rows, int cols) {
  in_parallel(rows, [=](int row) {
    const float* x = in + row * cols;
    float* y = out + row * cols;
    const float top = *std::max_element(x, x + cols);
    for (int i = 0; i < cols; ++i) y[i] = std::exp(x[i] - top);
    const float sum = std::reduce(y, y + cols);
    for (int i = 0; i < cols; ++i) y[i] /= sum;
  });
}

void held_out_9(float* out, const float* in, const float* bias, int n, int cols) {
  in_parallel(n, [=](int i) {
    const float x = in[i] + bias[i % cols];
    out[i] = 0.5F * x * (1 + std::tanh(0.7978846F * (x + 0.044715F * x * x * x)));
  });
}

}  // namespace

std::vector<Workload> held_out_rows() {
  using namespace kernels;
  using loops::block_size;
  // clang-format off
  return {
      {"held_out_0", held_out_0_cu, {80, 80}, {16, 16},
       {"f32[1280,1280]", "f32[1280,1280]=320+20*rand", "f32[1280,1280]=rand", "i32:1280",
        "f32:0.3", "f32:10", "f32:8", "f32:80"}, held_out_0, {1e-6, 0}},
      {"held_out_1", held_out_1_cu, 15625, block_size,
       {"f32[4000000]", "f32[4000000]=12*rand-6", "f32[4000000]=rand", "i32:4000000"}, held_out_1,
       {1e-5, 1e-6}},
      {"held_out_2", held_out_2_cu, 8, block_size,
       {"f32[2000]", "f32[2000,2000]=rand", "f32[2000,2000]=rand", "f32[2000]=rand", "f32:1.5",
        "f32:1.2", "i32:2000"}, held_out_2, {1e-5, 0}},
      {"held_out_3", held_out_3_cu, 586, block_size,
       {"i32[2**17]", "u32[17,2**17]=rand%10", "i32:2**17", "i32:16"}, held_out_3},
      {"held_out_4", held_out_4_cu, {12, 48}, {32, 8},
       {"f32[380,380]", "f32[380,380]=rand", "f32[380,240]=rand", "f32:1.5", "f32:1.2", "i32:380",
        "i32:240"}, held_out_4, {1e-5, 0}},
      // Rounding may break a near tie the other way.
      {"held_out_5", held_out_5_cu, 391, block_size,
       {"i32[100000]", "f32[24,100000]=rand", "f32[12,24]=rand", "i32:100000", "i32:12", "i32:24"},
       held_out_5, {}, 1e-4},
      {"held_out_6", held_out_6_cu, 1024, 32,
       {"i32[1024,32,32]", "u8[1024,32]=rand%20", "u8[1024,32]=rand%20", "i32[20,20]=i*i%13-5",
        "i32:1024", "i32:4"}, held_out_6},
      {"held_out_7", held_out_7_cu, {63, 200}, {32, 8},
       {"f32[2,1600,2000]", "f32[2,1600,2000]=rand", "f32[1600,2000]=rand", "f32[8]=i", "i32:1600",
        "i32:2000", "i32:3"}, held_out_7, {1e-6, 1e-7}},
      {"held_out_8", held_out_8_cu, 2048, block_size,
       {"f32[2048,1000]", "f32[2048,1000]=16*rand-8", "i32:2048", "i32:1000"}, held_out_8,
       {1e-5, 0}},
      {"held_out_9", held_out_9_cu, 1024, block_size,
       {"f32[1024,3072]", "f32[1024,3072]=8*rand-4", "f32[3072]=rand-0.5", "i32:1024*3072",
        "i32:3072"}, held_out_9, {1e-5, 2e-6}},
  };
  // clang-format on
}

}  // namespace ptxlab::bench
