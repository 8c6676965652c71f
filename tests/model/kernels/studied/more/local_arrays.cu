// Kernels whose threads index arrays of their own at run time.
#ifndef N
#define N 131072
#endif
#ifndef LENGTH
#define LENGTH 16
#endif

// Each thread compares its word with a query, keeping one row of the table.
// launch: -k edit_distance --grid N/128 --block 128 --arg LENGTH --arg 'i32[N]'
//   --arg 'u8[LENGTH,N]=rand%4' --arg 'u8[LENGTH]=rand%4'
extern "C" __global__ void edit_distance(int length, int* out,
                                         const unsigned char* __restrict__ words,
                                         const unsigned char* __restrict__ query) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  int row[LENGTH + 1];
  for (int k = 0; k <= length; ++k) row[k] = k;
  for (int j = 0; j < length; ++j) {
    const int letter = words[j * N + i];
    int diagonal = row[0];
    row[0] = j + 1;
    for (int k = 1; k <= length; ++k) {
      const int above = row[k];
      row[k] = min(min(above, row[k - 1]) + 1, diagonal + (letter != query[k - 1]));
      diagonal = above;
    }
  }
  out[i] = row[length];
}
