// What CUDA C++ takes for granted, so that g++ can compile a generated kernel. It includes no header, for speed.
#define __device__
#define __global__
#define __forceinline__
#define __noinline__
#define __launch_bounds__(...)

struct Place { unsigned x; };
extern Place threadIdx, blockIdx, blockDim, gridDim;

extern "C" {
// These are in runtime.cpp. A site tells one call in the source from another.
void *shim_shared(int site, unsigned long bytes);
int shim_barrier(int site, int condition);
const unsigned long long *shim_exchange(int site, unsigned long long value, int orders_memory);
}

#define __syncthreads() shim_barrier(__COUNTER__, 0)
#define __syncthreads_or(condition) shim_barrier(__COUNTER__, condition)
#define __syncwarp(...) shim_exchange(__COUNTER__, 0, 1)
#define LANE ((int)threadIdx.x & 31)
#define __shfl_sync(mask, value, lane) shim_shuffle(__COUNTER__, value, (lane) & 31)
#define __shfl_up_sync(mask, value, distance) shim_shuffle(__COUNTER__, value, LANE - (int)(distance))
#define __shfl_xor_sync(mask, value, bits) shim_shuffle(__COUNTER__, value, LANE ^ (bits))
#define __ballot_sync(mask, condition) shim_ballot(__COUNTER__, condition)
#define UNCHECKED static __attribute__((no_sanitize_address))

template <typename T> UNCHECKED T shim_shuffle(int site, T value, int lane) {
  union { unsigned long long bits; T value; } word = {0};
  word.value = value;
  word.bits = shim_exchange(site, word.bits, 0)[lane < 0 || lane > 31 ? LANE : lane];
  return word.value;
}
inline UNCHECKED unsigned shim_ballot(int site, bool condition) {
  const unsigned long long *votes = shim_exchange(site, condition, 0);
  unsigned word = 0;
  for (int lane = 0; lane < 32; lane++) word |= votes[lane] << lane;
  return word;
}

extern "C" void shim_atomic(const void *place, int bytes);
#define ATOMIC(name, result) \
  template <typename T> UNCHECKED T name(T *place, T value) { \
    shim_atomic(place, sizeof(T)); \
    T old = *place; \
    *place = result; \
    return old; \
  }
ATOMIC(atomicAdd, old + value)
ATOMIC(atomicMin, value < old ? value : old)
ATOMIC(atomicMax, value > old ? value : old)

#define __float_as_uint(x) __builtin_bit_cast(unsigned, (float)(x))
#define __uint_as_float(x) __builtin_bit_cast(float, (unsigned)(x))
#define __double_as_longlong(x) __builtin_bit_cast(long long, (double)(x))
#define __longlong_as_double(x) __builtin_bit_cast(double, (long long)(x))
#define __umul64hi(x, y) ((unsigned long long)((unsigned __int128)(x) * (y) >> 64))
#define __ffsll __builtin_ffsll
#define __popcll __builtin_popcountll
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }

#define UNARY(name) \
  extern "C" double name(double); \
  extern "C" float name##f(float); \
  inline float name(float x) { return name##f(x); }
#define BINARY(name) \
  extern "C" double name(double, double); \
  extern "C" float name##f(float, float); \
  inline float name(float x, float y) { return name##f(x, y); }
UNARY(acos) UNARY(acosh) UNARY(asin) UNARY(asinh) UNARY(atan) UNARY(atanh) UNARY(cbrt) UNARY(ceil) UNARY(cos)
UNARY(cosh) UNARY(erf) UNARY(erfc) UNARY(exp) UNARY(exp2) UNARY(expm1) UNARY(fabs) UNARY(floor) UNARY(lgamma)
UNARY(log) UNARY(log10) UNARY(log1p) UNARY(log2) UNARY(rint) UNARY(sin) UNARY(sinh) UNARY(sqrt) UNARY(tan)
UNARY(tanh) UNARY(tgamma) UNARY(trunc)
BINARY(atan2) BINARY(copysign) BINARY(fmax) BINARY(fmin) BINARY(fmod) BINARY(hypot) BINARY(nextafter) BINARY(pow)
#define nan __builtin_nan
#define nanf __builtin_nanf
#define fma __builtin_fma
#define fmaf __builtin_fmaf
#define isfinite __builtin_isfinite
#define isinf __builtin_isinf
#define isnan __builtin_isnan

template <int...> struct Indices {};
// The driver has a pointer to each argument. ENTRY(kernel) defines what unpacks them, and what tells their sizes.
template <typename... T, int... index> UNCHECKED void shim_call(void (*kernel)(T...), void **values, Indices<index...>) {
  kernel(*(T *)values[index]...);
}
template <typename... T> UNCHECKED void shim_call(void (*kernel)(T...), void **values) {
  shim_call(kernel, values, Indices<__integer_pack((int)sizeof...(T))...>());
}
template <typename... T> UNCHECKED int shim_measure(void (*)(T...), int *sizes) {
  return ((*sizes++ = sizeof(T)), ...), sizeof...(T);
}
#define ENTRY(...) \
  extern "C" __attribute__((no_sanitize_address)) void entry(void **values) { shim_call(__VA_ARGS__, values); } \
  extern "C" int measure(int *sizes) { return shim_measure(__VA_ARGS__, sizes); }

// The prelude converts float16 in PTX, and only declares these for any other compiler.
#define DEFINE_HALF \
  DEVICE float widen(Half x) { return __builtin_bit_cast(_Float16, x); } \
  DEVICE Half to_half(float x) { return __builtin_bit_cast(Half, (_Float16)x); } \
  DEVICE Half to_half(double x) { return __builtin_bit_cast(Half, (_Float16)x); }
