// Rotary position embedding: a thread turns one adjacent pair of a head's values.
KERNEL void rope(G float* out, G const float* in, G const float* frequencies, int tokens,
                 int sequence, int heads, int head_size) {
  int i = BX * DX + TX, pairs = head_size / 2;
  if (i >= tokens * heads * pairs) return;
  int position = i / (heads * pairs) % sequence;
  float angle = position * frequencies[i % pairs];
  float c = cosf(angle), s = sinf(angle);
  float x = in[2 * i], y = in[2 * i + 1];
  out[2 * i] = x * c - y * s;
  out[2 * i + 1] = x * s + y * c;
}
