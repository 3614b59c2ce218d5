// What CuPy's generated kernels need beyond cuda.h. The classes of arrays, indexers and float16 are CuPy's own.
#include <assert.h>
#include <stddef.h>
#include <string.h>
#define __host__
#define warpSize 32

#define __popc __builtin_popcount
#define __ffs __builtin_ffs
#define __clz(x) (__clzll((unsigned)(x)) - 32)
#define __int_as_float __uint_as_float
#define __float_as_int(x) ((int)__float_as_uint(x))
#define __shfl_down_sync(mask, value, distance) shim_shuffle(__COUNTER__, value, LANE + (int)(distance))
#undef __shfl_xor_sync
#define __shfl_xor_sync(mask, value, bits, ...) shim_shuffle(__COUNTER__, value, LANE ^ (bits))
// Without its checks, a thread runs from one barrier to the next alone.
#define atomicAdd plain_add
#define atomicMin plain_min
#define atomicMax plain_max
#define PLAIN(name, result) \
  template <typename T, typename V> T name(T *place, V value) { T old = *place; *place = result; return old; }
PLAIN(plain_add, old + value)
PLAIN(plain_min, value < old ? value : old)
PLAIN(plain_max, value > old ? value : old)
PLAIN(atomicSub, old - value)

// cuda.h has these as macros, but float16 overloads them, and CUDA takes integers too.
#undef isfinite
#undef isinf
#undef isnan
#undef nan
inline double nan(const char *) { return __builtin_nan(""); }
#define PREDICATE(name) \
  inline bool name(float x) { return __builtin_##name(x); } \
  inline bool name(double x) { return __builtin_##name(x); }
PREDICATE(isfinite) PREDICATE(isinf) PREDICATE(isnan) PREDICATE(signbit)
UNARY(round) UNARY(nearbyint) UNARY(exp10)
BINARY(remainder)
#define ldexp __builtin_ldexp
inline double frexp(double x, int *exponent) { return __builtin_frexp(x, exponent); }
inline float frexp(float x, int *exponent) { return __builtin_frexpf(x, exponent); }
inline double modf(double x, double *whole) { return __builtin_modf(x, whole); }
inline float modf(float x, float *whole) { return __builtin_modff(x, whole); }
inline double rsqrt(double x) { return 1 / sqrt(x); }
inline double pow(double x, int y) { return pow(x, (double)y); }
inline float pow(float x, int y) { return pow(x, (float)y); }
inline double cyl_bessel_i0(double x) {
  double sum = 1, term = 1;
  for (int k = 1; term > 1e-17 * sum; k++) sum += term *= x * x / (4. * k * k);
  return sum;
}
#define EXTREMES(T, least, most) \
  inline T min(T x, T y) { return least; } \
  inline T max(T x, T y) { return most; } \
  inline T abs(T x) { return x > 0 ? x : 0 - x; }
#define WHOLE(T) EXTREMES(T, x < y ? x : y, x > y ? x : y)
WHOLE(int) WHOLE(unsigned) WHOLE(long) WHOLE(unsigned long) WHOLE(long long) WHOLE(unsigned long long)
EXTREMES(float, fmin(x, y), fmax(x, y)) EXTREMES(double, fmin(x, y), fmax(x, y))

// No array here is complex, but kernels come with overloads for it.
template <typename T> struct complex { complex(T = 0, T = 0); T real() const, imag() const; };
template <typename T> T norm(complex<T>);
namespace thrust { using ::complex; }

struct __half_raw { unsigned short x; };
struct half : __half_raw {
  half() = default;
  half(__half_raw raw) : __half_raw(raw) {}
  template <typename T> half(T value) { x = __builtin_bit_cast(unsigned short, (_Float16)value); }
  operator float() const { return __builtin_bit_cast(_Float16, x); }
};
inline unsigned short __half_as_ushort(half value) { return value.x; }
inline half __ushort_as_half(unsigned short bits) { return __half_raw{bits}; }

#include <cupy/carray.cuh>
#include <cupy/float16.cuh>
