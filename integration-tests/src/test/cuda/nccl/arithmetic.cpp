// NCCL's arithmetic: each step is rounded to the element's type, a real average scales before it adds, and min and max
// pass over a NaN.
#include <cmath>
#include <cstring>
#include <type_traits>

#include "comm.h"

namespace standin::nccl {
namespace {

// Computes in Wide, which for integers has no sign and so wraps.
template <class T, class Wide>
T combine(ncclRedOp_t op, T a, T b) {
  if (op == ncclSum || op == ncclAvg) return T(Wide(a) + Wide(b));
  if (op == ncclProd) return T(Wide(a) * Wide(b));
  if constexpr (std::is_integral_v<T>) return (op == ncclMin) == (a < b) ? a : b;
  else return T(op == ncclMin ? std::fmin(Wide(a), Wide(b)) : std::fmax(Wide(a), Wide(b)));
}

template <class T, class Wide>
void reduce_as(const Signature& signature, const std::vector<std::vector<char>>& parts, char* result) {
  int size = parts.size();
  bool averages = signature.op == ncclAvg;
  auto element = [&](int rank, std::size_t i) {
    T value = reinterpret_cast<const T*>(parts[rank].data())[i];
    if constexpr (std::is_integral_v<T>) return value;
    else return averages ? combine<T, Wide>(ncclProd, value, T(Wide(1) / size)) : value;
  };
  for (std::size_t i = 0; i < signature.count; i++) {
    T value = element(size - 1, i);
    for (int rank = size - 2; rank >= 0; rank--) value = combine<T, Wide>(signature.op, value, element(rank, i));
    if constexpr (std::is_integral_v<T>) value = averages ? T(value / size) : value;
    reinterpret_cast<T*>(result)[i] = value;
  }
}

// Calls `use` with an element and the type that it is computed in, unless the stand-in lacks the type.
template <class Use>
void with_type(ncclDataType_t type, Use use) {
  switch (type) {
    case ncclInt8: return use(std::int8_t(), 0u);
    case ncclUint8: return use(std::uint8_t(), 0u);
    case ncclInt32: return use(std::int32_t(), 0u);
    case ncclInt64: return use(std::int64_t(), 0ull);
    case ncclFloat16: return use(__half(), 0.0f);
    case ncclBfloat16: return use(__nv_bfloat16(), 0.0f);
    case ncclFloat32: return use(0.0f, 0.0f);
    case ncclFloat64: return use(0.0, 0.0);
    default: return;
  }
}

}  // namespace

std::size_t size_of(ncclDataType_t type) {
  std::size_t bytes = 0;
  with_type(type, [&](auto element, auto) { bytes = sizeof element; });
  return bytes;
}

void reduce(const Signature& signature, const std::vector<std::vector<char>>& parts, char* result) {
  with_type(signature.type,
            [&](auto element, auto wide) { reduce_as<decltype(element), decltype(wide)>(signature, parts, result); });
}

}  // namespace standin::nccl
