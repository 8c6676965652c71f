// The potential and force on the particles of a box from those of its neighbouring boxes.
#define PER_BOX 100

typedef struct {
  float x, y, z, w;
} Particle;

KERNEL void lavamd(G Particle* forces, G const Particle* particles, G const int* neighbours,
                   int boxes, int count, float alpha) {
  SHARED Particle others[PER_BOX];
  if (BX >= boxes) return;
  float a2 = 2.0f * alpha * alpha;
  Particle self = {0, 0, 0, 0}, sum = {0, 0, 0, 0};
  if (TX < PER_BOX) self = particles[BX * PER_BOX + TX];
  for (int k = 0; k < count; k++) {
    int box = neighbours[BX * count + k];
    for (int j = TX; j < PER_BOX; j += DX) others[j] = particles[box * PER_BOX + j];
    SYNC();
    if (TX < PER_BOX) {
      for (int j = 0; j < PER_BOX; j++) {
        float dx = self.x - others[j].x, dy = self.y - others[j].y, dz = self.z - others[j].z;
        float v = others[j].w * expf(-a2 * (dx * dx + dy * dy + dz * dz));
        sum.x += 2.0f * v * dx;
        sum.y += 2.0f * v * dy;
        sum.z += 2.0f * v * dz;
        sum.w += v;
      }
    }
    SYNC();
  }
  if (TX < PER_BOX) forces[BX * PER_BOX + TX] = sum;
}
