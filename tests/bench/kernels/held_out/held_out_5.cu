// The nearest centre to each point. The points are stored feature by feature.
KERNEL void held_out_5(G int* membership, G const float* points, G const float* centres, int n,
                       int clusters, int features) {
  int point = BX * DX + TX;
  if (point < n) {
    int nearest = 0;
    float least = 3.4e38f;
    for (int c = 0; c < clusters; c++) {
      float sum = 0.0f;
      for (int f = 0; f < features; f++) {
        float d = points[f * n + point] - centres[c * features + f];
        sum += d * d;
      }
      if (sum < least) {
        least = sum;
        nearest = c;
      }
    }
    membership[point] = nearest;
  }
}
