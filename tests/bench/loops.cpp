#include "tests/bench/loops.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <vector>

#include "tests/bench/in_parallel.hpp"

namespace ptxlab::bench::loops {
namespace {

float normal_cdf(float d) { return 0.5F * std::erfc(-d / std::sqrt(2.0F)); }

}  // namespace

void saxpy(float* out, const float* x, const float* y, float a, int n) {
  in_parallel(n, [=](int i) { out[i] = a * x[i] + y[i]; });
}

void pi(double* out, int steps) {
  in_parallel(pi_blocks, [=](int block) {
    const double h = 1.0 / steps;
    std::array<double, block_size> sums{};
    for (int first = block * block_size; first < steps; first += pi_blocks * block_size) {
      for (int t = 0; t < std::min(block_size, steps - first); ++t) {
        const double x = (first + t) * h;
        sums[t] += std::sqrt(1 - x * x);
      }
    }
    out[block] = 4 * h * std::accumulate(sums.begin(), sums.end(), 0.0);
  });
}

void transpose(float* out, const float* in, int n) {
  constexpr int tile = 16;
  in_parallel(n / tile, [=](int band) {
    for (int column = 0; column < n; ++column) {
      for (int row = band * tile; row < (band + 1) * tile; ++row)
        out[column * n + row] = in[row * n + column];
    }
  });
}

void sgemm(float* c, const float* a, const float* b, int n) {
  in_parallel(n, [=](int row) {
    std::fill_n(c + row * n, n, 0.0F);
    for (int k = 0; k < n; ++k) {
      const float factor = a[row * n + k];
      for (int column = 0; column < n; ++column) c[row * n + column] += factor * b[k * n + column];
    }
  });
}

void reduce(float* out, const float* in) {
  in_parallel(reduce_blocks, [=](int block) {
    out[block] = std::reduce(in + block * block_size, in + (block + 1) * block_size);
  });
}

void histogram(unsigned* out, const unsigned* in, int n) {
  in_parallel(histogram_blocks, [=](int block) {
    unsigned* bins = out + block * 256;
    std::fill_n(bins, 256, 0);
    for (int first = block * block_size; first < n; first += histogram_blocks * block_size) {
      for (int i = first; i < first + block_size; ++i) ++bins[in[i] % 256];
    }
  });
}

void mandelbrot(int* out, int n) {
  in_parallel(n * n, [=](int i) {
    const int row = i / n;
    const float cx = -2.0F + 3.0F * (i % n) / n;
    const float cy = -1.5F + 3.0F * row / n;
    float x = 0;
    float y = 0;
    int steps = 0;
    for (; steps < 256 && x * x + y * y < 4.0F; ++steps) {
      const float next_x = x * x - y * y + cx;
      y = 2 * x * y + cy;
      x = next_x;
    }
    out[i] = steps;
  });
}

void nbody(float* out, const float* p, int n) {
  in_parallel(n / block_size, [=](int block) {
    const int first = block * block_size;
    std::array<std::array<float, block_size>, 3> sums{};
    for (int j = 0; j < n; ++j) {
      for (int t = 0; t < block_size; ++t) {
        const float dx = p[j] - p[first + t];
        const float dy = p[n + j] - p[n + first + t];
        const float dz = p[2 * n + j] - p[2 * n + first + t];
        const float square = dx * dx + dy * dy + dz * dz + 0.01F;
        const float scale = 1 / (square * std::sqrt(square));
        sums[0][t] += dx * scale;
        sums[1][t] += dy * scale;
        sums[2][t] += dz * scale;
      }
    }
    for (int axis = 0; axis < 3; ++axis) std::ranges::copy(sums[axis], out + axis * n + first);
  });
}

void spmv(float* out, const unsigned* columns, const float* values, const float* x, int n) {
  in_parallel(n, [=](int row) {
    float sum = 0;
    for (unsigned k = 0; k <= columns[row * 32] % 32; ++k) {
      sum += values[row * 32 + k] * x[(columns[row * 32 + k] >> 8) & (n - 1)];
    }
    out[row] = sum;
  });
}

void search(int* out, const unsigned* sorted, const unsigned* keys, int n) {
  in_parallel(small_blocks * block_size, [=](int i) {
    out[i] = static_cast<int>(std::lower_bound(sorted, sorted + n, keys[i] % (3U * n)) - sorted);
  });
}

void stencil(float* out, const float* in, int n) {
  in_parallel(n - 2, [=](int row) {
    for (int i = (row + 1) * n + 1; i < (row + 2) * n - 1; ++i) {
      out[i] = 0.5F * in[i] + 0.125F * (in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
    }
  });
}

void blur(unsigned char* out, const unsigned char* in, int n) {
  in_parallel(n, [=](int y) {
    for (int x = 0; x < n; ++x) {
      int sum = 0;
      for (int dy = -1; dy <= 1; ++dy) {
        for (int dx = -1; dx <= 1; ++dx)
          sum += in[std::clamp(y + dy, 0, n - 1) * n + std::clamp(x + dx, 0, n - 1)];
      }
      out[y * n + x] = sum / 9;
    }
  });
}

void hash(unsigned* out, int rounds) {
  in_parallel(small_blocks, [=](int block) {
    std::array<unsigned, block_size> a{};
    std::array<unsigned, block_size> b{};
    std::iota(a.begin(), a.end(), block * block_size);
    b.fill(0x9e3779b9);
    for (int round = 0; round < rounds; ++round) {
      for (int t = 0; t < block_size; ++t) {
        a[t] += b[t];
        b[t] = std::rotl(b[t], 13) ^ a[t];
        a[t] = (a[t] ^ (a[t] >> 15)) * 0x2c1b3c6d + round;
      }
    }
    for (int t = 0; t < block_size; ++t) out[block * block_size + t] = a[t] ^ b[t];
  });
}

void collatz(int* out) {
  in_parallel(small_blocks * block_size, [=](int i) {
    int steps = 0;
    for (std::uint64_t value = i + 1; value != 1; ++steps)
      value = value % 2 == 0 ? value / 2 : 3 * value + 1;
    out[i] = steps;
  });
}

void options(float* out, const float* prices, const float* years) {
  in_parallel(large_blocks * block_size, [=](int i) {
    const float price = 5 + 25 * prices[i];
    const float t = 0.25F + 10 * years[i];
    const float spread = 0.3F * std::sqrt(t);
    const float d = (std::log(price / 15) + 0.065F * t) / spread;
    out[i] = price * normal_cdf(d) - 15 * std::exp(-0.02F * t) * normal_cdf(d - spread);
  });
}

void waves(float* out, const float* in, int terms) {
  in_parallel(small_blocks * block_size, [=](int i) {
    float sum = 0;
    for (int k = 1; k <= terms; ++k) sum += (std::sin(k * in[i]) + std::cos(2 * k * in[i])) / k;
    out[i] = sum;
  });
}

void butterfly(float* out, const float* in) {
  in_parallel(large_blocks * block_size / 32, [=](int warp) {
    float* values = out + 32 * warp;
    std::copy_n(in + 32 * warp, 32, values);
    for (int m = 1; m < 32; m *= 2) {
      for (int first = 0; first < 32; first += 2 * m) {
        for (int i = first; i < first + m; ++i) {
          const float low = values[i];
          values[i] = low + values[i + m];
          values[i + m] = low - values[i + m];
        }
      }
    }
  });
}

void bitonic(unsigned* out, const unsigned* in) {
  in_parallel(small_blocks, [=](int block) {
    unsigned* keys = out + block * block_size;
    std::sort(keys, std::copy_n(in + block * block_size, block_size, keys));
  });
}

void scan(unsigned* out, const unsigned* in) {
  in_parallel(large_blocks, [=](int block) {
    std::inclusive_scan(in + block * block_size, in + (block + 1) * block_size,
                        out + block * block_size);
  });
}

void bfs_step(int* next, const int* levels, const int* offsets, const int* edges, int n,
              int depth) {
  in_parallel(n, [=](int node) {
    const bool reached =
        levels[node] > depth && std::any_of(edges + offsets[node], edges + offsets[node + 1],
                                            [=](int other) { return levels[other] == depth; });
    next[node] = reached ? depth + 1 : levels[node];
  });
}

void srad(float* out, const float* image, int rows, int cols, float q0) {
  in_parallel(rows, [=](int row) {
    for (int col = 0; col < cols; ++col) {
      const float centre = image[row * cols + col];
      const float north = image[std::max(row - 1, 0) * cols + col] - centre;
      const float south = image[std::min(row + 1, rows - 1) * cols + col] - centre;
      const float west = image[row * cols + std::max(col - 1, 0)] - centre;
      const float east = image[row * cols + std::min(col + 1, cols - 1)] - centre;
      const float gradient =
          (north * north + south * south + west * west + east * east) / (centre * centre);
      const float laplacian = (north + south + west + east) / centre;
      const float scale = 1 + laplacian / 4;
      const float q = (gradient / 2 - laplacian * laplacian / 16) / (scale * scale);
      out[row * cols + col] = std::clamp(1 / (1 + (q - q0) / (q0 * (1 + q0))), 0.0F, 1.0F);
    }
  });
}

void lavamd(float* forces, const float* particles, const int* neighbours, int boxes, int count,
            float alpha) {
  constexpr int per_box = 100;
  in_parallel(boxes * per_box, [=](int i) {
    const float* self = particles + 4 * i;
    std::array<float, 4> sum{};
    for (int k = 0; k < count; ++k) {
      const float* other = particles + 4 * per_box * neighbours[i / per_box * count + k];
      for (int j = 0; j < per_box; ++j, other += 4) {
        const std::array d = {self[0] - other[0], self[1] - other[1], self[2] - other[2]};
        const float v =
            other[3] * std::exp(-2 * alpha * alpha * (d[0] * d[0] + d[1] * d[1] + d[2] * d[2]));
        for (int axis = 0; axis < 3; ++axis) sum[axis] += 2 * v * d[axis];
        sum[3] += v;
      }
    }
    std::ranges::copy(sum, forces + 4 * i);
  });
}

void cfd(float* fluxes, const float* variables, const int* neighbours, const float* normals,
         int n) {
  struct State {
    std::array<float, 4> u;
    float pressure, speed;
  };
  const auto state_of = [=](int cell) {
    const std::array u = {variables[cell], variables[n + cell], variables[2 * n + cell],
                          variables[3 * n + cell]};
    const float square = (u[1] * u[1] + u[2] * u[2]) / (u[0] * u[0]);
    const float pressure = (1.4F - 1) * (u[3] - u[0] * square / 2);
    return State{u, pressure, std::sqrt(square) + std::sqrt(1.4F * pressure / u[0])};
  };
  in_parallel(n, [=](int cell) {
    const State a = state_of(cell);
    std::array<float, 4> sum{};
    for (int face = 0; face < 3; ++face) {
      const int other = neighbours[face * n + cell];
      const float nx = normals[2 * face * n + cell];
      const float ny = normals[(2 * face + 1) * n + cell];
      if (other < 0) {
        sum[1] -= a.pressure * nx;
        sum[2] -= a.pressure * ny;
        continue;
      }
      const auto flux = [=](const State& s) {
        const float v = (s.u[1] * nx + s.u[2] * ny) / s.u[0];
        return std::array{s.u[0] * v, s.u[1] * v + s.pressure * nx, s.u[2] * v + s.pressure * ny,
                          (s.u[3] + s.pressure) * v};
      };
      const State b = state_of(other);
      const float damping = std::max(a.speed, b.speed) * std::sqrt(nx * nx + ny * ny);
      for (int k = 0; k < 4; ++k)
        sum[k] -= (flux(a)[k] + flux(b)[k] - damping * (b.u[k] - a.u[k])) / 2;
    }
    for (int k = 0; k < 4; ++k) fluxes[k * n + cell] = sum[k];
  });
}

void conv2d(float* out, const float* in, const float* mask, int height, int width) {
  in_parallel(height, [=](int y) {
    std::fill_n(out + y * width, width, 0.0F);
    for (int row = std::max(y - 2, 0); row < std::min(y + 3, height); ++row) {
      for (int j = -2; j <= 2; ++j) {
        const float weight = mask[(row - y + 2) * 5 + j + 2];
        for (int x = std::max(-j, 0); x < std::min(width - j, width); ++x)
          out[y * width + x] += in[row * width + x + j] * weight;
      }
    }
  });
}

void jacobi3d(float* out, const float* in, int nx, int ny, int nz) {
  in_parallel(nz - 2, [=](int plane) {
    for (int j = 1; j < ny - 1; ++j) {
      const int row = ((plane + 1) * ny + j) * nx;
      for (int at = row + 1; at < row + nx - 1; ++at) {
        out[at] = 0.4F * in[at] + 0.1F * (in[at - 1] + in[at + 1] + in[at - nx] + in[at + nx] +
                                          in[at - nx * ny] + in[at + nx * ny]);
      }
    }
  });
}

void covariance(double* cov, const double* data, const double* mean, int n, int m) {
  in_parallel(m, [=](int i) {
    std::vector<double> sums(m);
    for (int k = 0; k < n; ++k) {
      const double deviation = data[k * m + i] - mean[i];
      for (int j = i; j < m; ++j) sums[j] += deviation * (data[k * m + j] - mean[j]);
    }
    for (int j = i; j < m; ++j) cov[i * m + j] = cov[j * m + i] = sums[j] / (n - 1);
  });
}

void layernorm(float* out, const float* in, const float* weight, const float* bias, int cols) {
  in_parallel(4096, [=](int row) {
    const float* x = in + row * cols;
    const float mean = std::reduce(x, x + cols) / cols;
    float squares = 0;
    for (int i = 0; i < cols; ++i) squares += (x[i] - mean) * (x[i] - mean);
    const float scale = 1 / std::sqrt(squares / cols + 1e-5F);
    for (int i = 0; i < cols; ++i)
      out[row * cols + i] = (x[i] - mean) * scale * weight[i] + bias[i];
  });
}

void rope(float* out, const float* in, const float* frequencies, int tokens, int sequence,
          int heads, int head_size) {
  in_parallel(tokens, [=](int token) {
    for (int pair = 0; pair < head_size / 2; ++pair) {
      const float angle = (token % sequence) * frequencies[pair];
      const float c = std::cos(angle);
      const float s = std::sin(angle);
      for (int head = 0; head < heads; ++head) {
        const int i = (token * heads + head) * head_size + 2 * pair;
        out[i] = in[i] * c - in[i + 1] * s;
        out[i + 1] = in[i] * s + in[i + 1] * c;
      }
    }
  });
}

void attention(float* out, const float* q, const float* k, const float* v, int heads, int n) {
  constexpr int size = 32;
  in_parallel(heads * n, [=](int row) {
    const int first = row / n * n;
    std::vector<float> scores(row - first + 1);
    for (int j = first; j <= row; ++j) {
      scores[j - first] =
          std::transform_reduce(q + row * size, q + (row + 1) * size, k + j * size, 0.0F) /
          std::sqrt(float{size});
    }
    const float top = std::ranges::max(scores);
    std::array<float, size> sums{};
    float total = 0;
    for (int j = first; j <= row; ++j) {
      const float p = std::exp(scores[j - first] - top);
      total += p;
      for (int d = 0; d < size; ++d) sums[d] += p * v[j * size + d];
    }
    for (int d = 0; d < size; ++d) out[row * size + d] = sums[d] / total;
  });
}

}  // namespace ptxlab::bench::loops
