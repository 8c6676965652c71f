// Elementwise expf and logf: the binary cross-entropy of each logit.
KERNEL void held_out_1(G float* loss, G const float* logits, G const float* targets, int n) {
  int i = BX * DX + TX;
  if (i < n) {
    float x = logits[i];
    loss[i] = fmaxf(x, 0.0f) - x * targets[i] + logf(1.0f + expf(-fabsf(x)));
  }
}
