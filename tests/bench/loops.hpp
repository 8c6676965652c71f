// Each workload as the plain C++ that one would write for a CPU, on all cores. These say what a
// kernel must compute, and are timed as a peer.
#pragma once

namespace ptxlab::bench::loops {

/// Sizes that the kernels take from their grids.
inline constexpr int block_size = 256;
inline constexpr int pi_blocks = 64;
inline constexpr int histogram_blocks = 1024;
inline constexpr int reduce_blocks = 32768;
inline constexpr int small_blocks = 2048;
inline constexpr int large_blocks = 16384;

void saxpy(float* out, const float* x, const float* y, float a, int n);
void pi(double* out, int steps);
void transpose(float* out, const float* in, int n);
void sgemm(float* c, const float* a, const float* b, int n);
void reduce(float* out, const float* in);
void histogram(unsigned* out, const unsigned* in, int n);
void mandelbrot(int* out, int n);
void nbody(float* out, const float* p, int n);

void spmv(float* out, const unsigned* columns, const float* values, const float* x, int n);
void search(int* out, const unsigned* sorted, const unsigned* keys, int n);
void stencil(float* out, const float* in, int n);
void blur(unsigned char* out, const unsigned char* in, int n);
void hash(unsigned* out, int rounds);
void collatz(int* out);
void options(float* out, const float* prices, const float* years);
void waves(float* out, const float* in, int terms);
void butterfly(float* out, const float* in);
void bitonic(unsigned* out, const unsigned* in);
void scan(unsigned* out, const unsigned* in);

void bfs_step(int* next, const int* levels, const int* offsets, const int* edges, int n, int depth);
void srad(float* out, const float* image, int rows, int cols, float q0);
void lavamd(float* forces, const float* particles, const int* neighbours, int boxes, int count,
            float alpha);
void cfd(float* fluxes, const float* variables, const int* neighbours, const float* normals, int n);
void conv2d(float* out, const float* in, const float* mask, int height, int width);
void jacobi3d(float* out, const float* in, int nx, int ny, int nz);
void covariance(double* cov, const double* data, const double* mean, int n, int m);
void layernorm(float* out, const float* in, const float* weight, const float* bias, int cols);
void rope(float* out, const float* in, const float* frequencies, int tokens, int sequence,
          int heads, int head_size);
void attention(float* out, const float* q, const float* k, const float* v, int heads, int n);

}  // namespace ptxlab::bench::loops
