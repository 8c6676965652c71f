// `cuTensorMapEncode*`. NVIDIA's driver says only "invalid argument", and these say which.
#include "runtime/cpu/memory/tensor_map.hpp"

#include <cstring>

#include "ptx/gpu/card.hpp"
#include "runtime/cpu/driver/device.hpp"
#include "runtime/cpu/driver/entries.hpp"

using namespace ptxlab::cpu;

namespace {

using MapPart = TensorMap::Field;

struct MapRequest {
  CUtensorMapDataType type;
  cuuint32_t rank;
  void* address;
  const cuuint64_t* sizes;
  const cuuint64_t* strides;
  const cuuint32_t* steps;
  CUtensorMapInterleave interleave;
  CUtensorMapSwizzle swizzle;
  CUtensorMapL2promotion promotion;
  CUtensorMapFloatOOBfill fill;
};

unsigned granule_of(const TensorMap& map) {
  return map.get(MapPart::interleave) == CU_TENSOR_MAP_INTERLEAVE_32B ? 32 : 16;
}

void set_tensor_address(TensorMap& map, void* address) {
  const auto bits = reinterpret_cast<std::uintptr_t>(address);
  require(bits != 0 && bits % granule_of(map) == 0,
          "the tensor must be aligned to 16 bytes, or to 32 if it is interleaved by 32");
  map.set(MapPart::address, bits);
}

TensorMap begin_map(const MapRequest& r, cuuint32_t row_elements) {
  if (compute_capability(device_model()) < 90)
    refuse(CUDA_ERROR_NOT_SUPPORTED, "tensor maps need sm_90 or later");
  // The driver and `tensormap.replace` number three types differently.
  constexpr std::array<std::uint8_t, 13> codes = {0, 1, 2, 3, 4, 5, 6, 7, 9, 10, 8, 11, 12};
  require(r.type < codes.size() && r.swizzle <= CU_TENSOR_MAP_SWIZZLE_128B,
          "the type or the swizzle is not one of Hopper's");
  require(r.interleave <= CU_TENSOR_MAP_INTERLEAVE_32B &&
              r.promotion <= CU_TENSOR_MAP_L2_PROMOTION_L2_256B &&
              r.fill <= CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA,
          "the interleave, the promotion or the fill is unknown");
  const bool is_plain = r.interleave == CU_TENSOR_MAP_INTERLEAVE_NONE;
  require(r.rank >= (is_plain ? 1 : 3) && r.rank <= TensorMap::most_dimensions,
          "a tensor has 1 to 5 dimensions, and at least 3 if it is interleaved");

  TensorMap map;
  map.set(MapPart::last_dimension, r.rank - 1);
  map.set(MapPart::type, codes[r.type]);
  map.set(MapPart::interleave, r.interleave);
  map.set(MapPart::swizzle, r.swizzle);
  map.set(MapPart::promotion, r.promotion);
  map.set(MapPart::fills_nan, r.fill);
  set_tensor_address(map, r.address);
  require(r.fill == CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE || is_float(map.type()),
          "only floats can be filled with NaN");
  for (unsigned i = 0; i < r.rank; ++i) {
    require(deref(r.sizes, r.rank)[i] - 1 <= UINT32_MAX, "a tensor's side is from 1 to 2^32");
    require(deref(r.steps, r.rank)[i] - 1 < 8, "an element stride is from 1 to 8");
    map.set(MapPart::size, r.sizes[i], i);
    map.set(MapPart::step, r.steps[i], i);
    if (i == 0) continue;
    const cuuint64_t stride = deref(r.strides, r.rank - 1)[i - 1];
    require(stride % granule_of(map) == 0 && stride >> 40 == 0,
            "a stride is a multiple of 16 bytes below 2^40, or of 32 if the tensor is interleaved "
            "by 32");
    map.set(MapPart::stride, stride, i - 1);
  }
  const std::uint64_t row = std::uint64_t{row_elements} * map.element_bytes();
  require(row_elements - 1 < 256 && row % 16 == 0,
          "a row of the box has 1 to 256 elements, and a multiple of 16 bytes");
  require(!is_plain || r.swizzle == CU_TENSOR_MAP_SWIZZLE_NONE || row <= 16U << r.swizzle,
          "a row of the box is wider than the swizzle");
  map.set(MapPart::box, row_elements);
  return map;
}

/// NVIDIA's driver takes a map at any address, so it is copied as bytes and never dereferenced.
void finish_map(void* result, const TensorMap& map) {
  require(map.box_bytes() <= device_model().shared_per_sm, "the box is larger than shared memory");
  require(result != nullptr, "a pointer argument is null");
  std::memcpy(result, &map, sizeof map);
}

}  // namespace

void entry::cuTensorMapEncodeTiled(CUtensorMap* result, CUtensorMapDataType type, cuuint32_t rank,
                                   void* address, const cuuint64_t* sizes,
                                   const cuuint64_t* strides, const cuuint32_t* box,
                                   const cuuint32_t* steps, CUtensorMapInterleave interleave,
                                   CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
                                   CUtensorMapFloatOOBfill fill) {
  TensorMap map =
      begin_map({type, rank, address, sizes, strides, steps, interleave, swizzle, promotion, fill},
                deref(box));
  for (unsigned i = 1; i < rank; ++i) {
    require(box[i] - 1 < 256, "a box's side is from 1 to 256");
    map.set(MapPart::box, box[i], i);
  }
  finish_map(result, map);
}

void entry::cuTensorMapEncodeIm2col(CUtensorMap* result, CUtensorMapDataType type, cuuint32_t rank,
                                    void* address, const cuuint64_t* sizes,
                                    const cuuint64_t* strides, const int* lower, const int* upper,
                                    cuuint32_t channels, cuuint32_t pixels, const cuuint32_t* steps,
                                    CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                    CUtensorMapL2promotion promotion,
                                    CUtensorMapFloatOOBfill fill) {
  require(rank >= 3, "a tensor for im2col has 3 to 5 dimensions");
  TensorMap map = begin_map(
      {type, rank, address, sizes, strides, steps, interleave, swizzle, promotion, fill}, channels);
  require(pixels - 1 < 1024, "a column has 1 to 1,024 pixels");
  map.set(MapPart::is_im2col, 1);
  map.set(MapPart::pixels, pixels);
  for (unsigned axis = 0; axis + 2 < rank; ++axis) {
    map.set(MapPart::lower_corner, deref(lower, rank - 2)[axis], axis);
    map.set(MapPart::upper_corner, deref(upper, rank - 2)[axis], axis);
    require(map.get(MapPart::lower_corner, axis) == lower[axis] &&
                map.get(MapPart::upper_corner, axis) == upper[axis],
            "a corner has 16, 8 or 5 bits, in a tensor of 3, 4 or 5 dimensions");
    require(map.get(MapPart::size, axis + (interleave == CU_TENSOR_MAP_INTERLEAVE_NONE ? 1 : 0)) +
                    upper[axis] >
                lower[axis],
            "the corners leave no pixels");
  }
  finish_map(result, map);
}

void entry::cuTensorMapReplaceAddress(CUtensorMap* result, void* address) {
  void* place = result;  // As in `finish_map`.
  require(place != nullptr, "a pointer argument is null");
  TensorMap map;
  static_assert(sizeof map == sizeof *result);
  std::memcpy(&map, place, sizeof map);
  set_tensor_address(map, address);
  std::memcpy(place, &map, sizeof map);
}
