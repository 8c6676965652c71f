// A warp to each row, with shuffles for the mean and the variance. The grid has no spare warp.
KERNEL void layernorm(G float* __restrict__ out, G const float* __restrict__ in,
                      G const float* __restrict__ weight, G const float* __restrict__ bias,
                      int cols) {
  SHUFFLE_SPACE;
  int lane = TX % 32, row = BX * (DX / 32) + TX / 32;
  G const float* x = in + row * cols;

  float sum = 0.0f;
  for (int i = lane; i < cols; i += 32) sum += x[i];
  for (int m = 16; m > 0; m >>= 1) sum += SHUFFLE_XOR(sum, m);
  float mean = sum / cols;

  float squares = 0.0f;
  for (int i = lane; i < cols; i += 32) {
    float d = x[i] - mean;
    squares += d * d;
  }
  for (int m = 16; m > 0; m >>= 1) squares += SHUFFLE_XOR(squares, m);
  float scale = rsqrtf(squares / cols + 1e-5f);

  for (int i = lane; i < cols; i += 32)
    out[row * cols + i] = (x[i] - mean) * scale * weight[i] + bias[i];
}
