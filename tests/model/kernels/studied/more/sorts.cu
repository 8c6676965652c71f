// Kernels that sort short runs, or take one step of a long sort.
#ifndef N
#define N 1048576
#endif
#ifndef BLOCK
#define BLOCK 256
#endif

// Sorts a block's 16-bit keys one bit at a time, with ballots.
// launch: -k radix_block --grid N/BLOCK --block BLOCK --arg 'u32[N]' --arg 'u32[N]=rand%65536'
extern "C" __global__ void radix_block(unsigned* out, const unsigned* __restrict__ in) {
  __shared__ unsigned keys[BLOCK];
  __shared__ int ones[BLOCK / 32];
  const int t = threadIdx.x;
  unsigned key = in[blockIdx.x * BLOCK + t];
  for (int bit = 0; bit < 16; ++bit) {
    const bool one = key >> bit & 1;
    const unsigned votes = __ballot_sync(~0u, one);
    if (t % 32 == 0) ones[t / 32] = __popc(votes);
    __syncthreads();
    int before = __popc(votes & ((1u << t % 32) - 1)), total = 0;
    for (int w = 0; w < BLOCK / 32; ++w) {
      total += ones[w];
      if (w < t / 32) before += ones[w];
    }
    keys[one ? BLOCK - total + before : t - before] = key;
    __syncthreads();
    key = keys[t];
  }
  out[blockIdx.x * BLOCK + t] = key;
}
