// Causal attention with an online softmax: a thread to each query, keys and values in shared tiles.
#define HEAD 32
#define TILE 64

KERNEL void attention(G float* out, G const float* q, G const float* k, G const float* v, int heads,
                      int n) {
  SHARED float keys[TILE * HEAD];
  SHARED float values[TILE * HEAD];
  if (BY >= heads) return;
  int row = BX * TILE + TX, base = BY * n * HEAD;
  float query[HEAD], sums[HEAD];
  for (int d = 0; d < HEAD; d++) {
    query[d] = q[base + row * HEAD + d] * rsqrtf((float)HEAD);
    sums[d] = 0.0f;
  }
  float top = -1e30f, total = 0.0f;
  for (int first = 0; first <= BX * TILE; first += TILE) {
    for (int i = TX; i < TILE * HEAD; i += TILE) {
      keys[i] = k[base + first * HEAD + i];
      values[i] = v[base + first * HEAD + i];
    }
    SYNC();
    for (int j = 0; j < TILE && first + j <= row; j++) {
      float score = 0.0f;
      for (int d = 0; d < HEAD; d++) score += query[d] * keys[j * HEAD + d];
      float new_top = fmaxf(top, score);
      float decay = expf(top - new_top), p = expf(score - new_top);
      total = total * decay + p;
      for (int d = 0; d < HEAD; d++) sums[d] = sums[d] * decay + p * values[j * HEAD + d];
      top = new_top;
    }
    SYNC();
  }
  for (int d = 0; d < HEAD; d++) out[base + row * HEAD + d] = sums[d] / total;
}
