// The Rusanov flux of the Euler equations into each triangle of a mesh. A negative neighbour is a
// wall.
#define GAMMA 1.4f

typedef struct {
  float density, mx, my, energy, pressure, speed;
} State;

FUNCTION State load_state(G const float* variables, int cell, int n) {
  State s;
  s.density = variables[cell];
  s.mx = variables[n + cell];
  s.my = variables[2 * n + cell];
  s.energy = variables[3 * n + cell];
  float square = (s.mx * s.mx + s.my * s.my) / (s.density * s.density);
  s.pressure = (GAMMA - 1.0f) * (s.energy - 0.5f * s.density * square);
  s.speed = sqrtf(square) + sqrtf(GAMMA * s.pressure / s.density);
  return s;
}

KERNEL void cfd(G float* fluxes, G const float* variables, G const int* neighbours,
                G const float* normals, int n) {
  int cell = BX * DX + TX;
  if (cell >= n) return;
  State a = load_state(variables, cell, n);
  float mass = 0.0f, mx = 0.0f, my = 0.0f, energy = 0.0f;
#pragma unroll
  for (int face = 0; face < 3; face++) {
    int other = neighbours[face * n + cell];
    float nx = normals[2 * face * n + cell], ny = normals[(2 * face + 1) * n + cell];
    if (other < 0) {
      mx -= a.pressure * nx;
      my -= a.pressure * ny;
      continue;
    }
    State b = load_state(variables, other, n);
    float ua = (a.mx * nx + a.my * ny) / a.density, ub = (b.mx * nx + b.my * ny) / b.density;
    float damping = fmaxf(a.speed, b.speed) * sqrtf(nx * nx + ny * ny);
    float pressure = a.pressure + b.pressure;
    mass -= 0.5f * (a.density * ua + b.density * ub - damping * (b.density - a.density));
    mx -= 0.5f * (a.mx * ua + b.mx * ub + pressure * nx - damping * (b.mx - a.mx));
    my -= 0.5f * (a.my * ua + b.my * ub + pressure * ny - damping * (b.my - a.my));
    energy -= 0.5f * ((a.energy + a.pressure) * ua + (b.energy + b.pressure) * ub -
                      damping * (b.energy - a.energy));
  }
  fluxes[cell] = mass;
  fluxes[n + cell] = mx;
  fluxes[2 * n + cell] = my;
  fluxes[3 * n + cell] = energy;
}
