// Adds a bias and applies the tanh form of GELU, in a grid-stride loop.
KERNEL void held_out_9(G float* out, G const float* in, G const float* bias, int n, int cols) {
  for (int i = BX * DX + TX; i < n; i += GX * DX) {
    float x = in[i] + bias[i % cols];
    out[i] = 0.5f * x * (1.0f + tanhf(0.7978846f * (x + 0.044715f * x * x * x)));
  }
}
