// The microbenchmarks behind the timing model's other parameters. They follow on from machine.cu.

KERNEL(store_once) { reinterpret_cast<u32*>(data)[blockIdx.x * blockDim.x + threadIdx.x] = a; }

KERNEL(fences) {
  timed(out, [&] {
    for (u32 i = 0; i < count; ++i) __threadfence();
    return 0U;
  });
}

/// Groups of `b` lanes go to random places among `a`, each as long as the group, and at least a
/// sector.
template <class T, class Step>
__device__ void scatter(Span* out, char* data, u32 count, u32 a, u32 b, Step step) {
  const u32 thread = blockIdx.x * blockDim.x + threadIdx.x;
  const u32 bytes = max(b * u32{sizeof(T)}, 32U);
  u32 state = (thread / b + count) * 2654435761U;
  state = (state ^ state >> 15) * 2246822519U;
  data += thread % b * sizeof(T);
  timed(out, [&] {
    u32 sum = 0;
    for (u32 i = 0; i < count; i += 4) {
      u32 values[4];
#pragma unroll
      for (u32& value : values) {
        state = state * 1664525 + 1013904223;
        value = step(reinterpret_cast<T*>(data + u64{__umulhi(state, a)} * bytes), state);
      }
      sum ^= values[0] ^ values[1] ^ values[2] ^ values[3];
    }
    __threadfence();
    return sum;
  });
}

KERNEL(gather_pieces) {
  scatter<uint4>(out, data, count, a, b, [](uint4* at, u32) {
    const uint4 value = __ldcg(at);
    return value.x ^ value.y ^ value.z ^ value.w;
  });
}

KERNEL(scatter_pieces) {
  scatter<uint4>(out, data, count, a, b, [](uint4* at, u32 state) {
    __stcg(at, {state, state, state, state});
    return 0U;
  });
}

KERNEL(scatter_updates) {
  scatter<u32>(out, data, count, a, b, [](u32* at, u32 state) {
    asm volatile("red.global.add.u32 [%0], %1;" ::"l"(at), "r"(state));
    return 0U;
  });
}

KERNEL(contend_floats) {
  timed(out, [&] {
    for (u32 i = 0; i < count; ++i) atomicAdd(reinterpret_cast<float*>(data), 1.0F);
    __threadfence();
    return 0U;
  });
}

/// Lanes are `a` bytes apart, in lines that stay in the L1. `b` is 0.
KERNEL(strided_loads) {
  const u32* at = reinterpret_cast<const u32*>(data + threadIdx.x % 32 * a);
  timed(out, [&] {
    u32 sum = 0;
    for (u32 i = 0; i < count; i += 16, at += b) {
#pragma unroll
      for (u32 k = 0; k < 16; ++k) sum ^= __ldca(at + 32 * k);
    }
    return sum;
  });
}

/// Each thread reads one word in each `a` bytes, once.
KERNEL(sparse_reads) {
  const char* own = data + (u64{blockIdx.x} * count * blockDim.x + threadIdx.x) * a;
  timed(out, [&] {
    u32 sum = 0;
#pragma unroll 4
    for (u32 i = 0; i < count; ++i)
      sum ^= __ldcg(reinterpret_cast<const u32*>(own + u64{i} * blockDim.x * a));
    return sum;
  });
}

/// `a` is 0, which keeps ptxas from seeing that the stores are never read.
KERNEL(local_stores) {
  volatile u32 kept[16];
  timed(out, [&] {
#pragma unroll 4
    for (u32 i = 0; i < count; ++i) kept[(i + a) % 16] = i * threadIdx.x;
    return kept[b];
  });
}

/// Every block goes round the same `a` pieces.
KERNEL(read_together) {
  stream(out, data - (u64{blockIdx.x} * a << 14), count, a, [](uint4* at) { return __ldcg(at); });
}

/// Each warp has one load of 512 bytes in flight, and they go round the first `a` pieces. With `b`,
/// it stores them that many pieces further on.
KERNEL(read_in_turn) {
  const u32 threads = gridDim.x * blockDim.x;
  uint4* all = reinterpret_cast<uint4*>(data);
  u32 at = blockIdx.x * blockDim.x + threadIdx.x;
  timed(out, [&] {
#pragma unroll 1
    for (u32 i = 0; i < count; ++i) {
      const uint4 value = __ldcg(all + at);
      if (b != 0) __stcg(all + at + (b << 10), value);
      at += threads + ((value.x ^ value.y ^ value.z ^ value.w) == 0xdeadbeef ? 1 : 0);
      if (at >= a << 10) at -= a << 10;
    }
    return at;
  });
}

/// A loop of `length` instructions, in `chains` that do not depend on each other.
template <int length, int chains>
__device__ void straight_loop(Span* out, u32 count) {
  timed(out, [&] {
    float values[chains] = {};
#pragma unroll 1
    for (u32 i = 0; i < count; ++i) {
#pragma unroll
      for (int k = 0; k < length; ++k)
        asm volatile("fma.rn.f32 %0, %0, %0, 0f3e000000;" : "+f"(values[k % chains]));
    }
    float sum = 0;
    for (const float value : values) sum += value;
    return __float_as_uint(sum);
  });
}

KERNEL(short_loop) { straight_loop<8, 1>(out, count); }

KERNEL(long_loops) {
  if (a == 8) straight_loop<496, 4>(out, count);
  if (a == 16) straight_loop<1008, 4>(out, count);
  if (a == 32) straight_loop<1984, 4>(out, count);
  if (a == 64) straight_loop<4032, 4>(out, count);
}

/// The lanes read the first `a` bytes together, so that the constants become operands.
KERNEL(walk_operands) {
  float sum = threadIdx.x;
#pragma unroll 4
  for (u32 i = 0; i < a / 4; ++i) sum = fmaf(sum, sum, __uint_as_float(constants[i]));
  if (sum == 0.125F) out->sink = 1;
}

#if __CUDA_ARCH__ >= 900
KERNEL(relaxed_cluster_barriers) {
  meet<true>();
  timed(out, [&] {
#pragma unroll 4
    for (u32 i = 0; i < count; ++i)
      asm volatile("barrier.cluster.arrive.relaxed.aligned; barrier.cluster.wait.aligned;");
    return 0U;
  });
}
#endif
