"""The CUDA C++ in front of every kernel. It replaces CuPy's headers, which are slow to compile."""

PRELUDE = r"""
#define CUDART_INF __longlong_as_double(0x7ff0000000000000ll)
#define CUDART_INF_F __uint_as_float(0x7f800000u)
#define DEVICE static __device__ __forceinline__

// cupyx.jit spells Python's tuples and floor division with these names.
namespace STD {
template <typename... T> struct tuple {};
template <typename First, typename... Rest> struct tuple<First, Rest...> {
  First first;
  tuple<Rest...> rest;
  template <typename F, typename... R> __device__ operator tuple<F, R...>() const { return {(F)first, rest}; }
};
template <typename A, typename B> using pair = tuple<A, B>;
DEVICE tuple<> make_tuple() { return {}; }
template <typename First, typename... Rest> DEVICE tuple<First, Rest...> make_tuple(First first, Rest... rest) {
  return {first, make_tuple(rest...)};
}
template <typename A, typename B> DEVICE pair<A, B> make_pair(A a, B b) { return make_tuple(a, b); }
template <int index, typename T> DEVICE auto get(const T &items) {
  if constexpr (index == 0) return items.first; else return get<index - 1>(items.rest);
}
}
DEVICE long long _floor_divide(long long x, long long y) {
  if (y == 0 || y == -1) return (unsigned long long)x * y;
  return y > 0 && x >= 0 ? (long long)((unsigned long long)x / y) : x / y - (x % y != 0 && (x ^ y) < 0);
}
DEVICE long long whole_remainder(long long x, long long y) {
  return y == 0 ? 0 : x - (unsigned long long)_floor_divide(x, y) * y;
}
DEVICE unsigned long long whole_remainder(unsigned long long x, unsigned long long y) { return y == 0 ? 0 : x % y; }
DEVICE unsigned long long _floor_divide(unsigned long long x, unsigned long long y) { return y == 0 ? 0 : x / y; }

// Of floats these start from fmod, which is exact, as in Python and NumPy. x / y may round up to a whole number.
template <typename T> DEVICE T floored_remainder(T x, T y) {
  T rest = fmod(x, y);
  return rest == 0 ? copysign(rest, y) : (rest < 0) != (y < 0) ? rest + y : rest;
}
template <typename T> DEVICE T floored_quotient(T x, T y) {
  if (y == 0) return x / y;
  T rest = fmod(x, y), quotient = (x - rest) / y - (rest != 0 && (rest < 0) != (y < 0)), whole = floor(quotient);
  return quotient == 0 ? copysign(quotient, x / y) : whole + (quotient - whole > (T)0.5);
}

// As in Python, and so in Numba, a NaN wins only as the first argument.
template <typename T> DEVICE T smaller(T x, T y) { return y < x ? y : x; }
template <typename T> DEVICE T larger(T x, T y) { return y > x ? y : x; }
template <typename T> DEVICE T whole_power(T base, int exponent) {
  T result = 1;
  for (; exponent; exponent >>= 1, base *= base) if (exponent & 1) result *= base;
  return result;
}

struct Half { unsigned short bits; };
#ifdef __CUDA_ARCH__
DEVICE float widen(Half x) { float y; asm("cvt.f32.f16 %0, %1;" : "=f"(y) : "h"(x.bits)); return y; }
DEVICE Half to_half(float x) { Half y; asm("cvt.rn.f16.f32 %0, %1;" : "=h"(y.bits) : "f"(x)); return y; }
DEVICE Half to_half(double x) { Half y; asm("cvt.rn.f16.f64 %0, %1;" : "=h"(y.bits) : "d"(x)); return y; }
#else
DEVICE float widen(Half x);
DEVICE Half to_half(float x);
DEVICE Half to_half(double x);
#endif
template <typename T> DEVICE Half to_half(T x) { return to_half((float)x); }
template <typename T> DEVICE T widen(T x) { return x; }
template <typename T, typename V> DEVICE void store(T *place, V value) { *place = (T)value; }
template <typename V> DEVICE void store(Half *place, V value) { *place = to_half(value); }

template <typename T, int count> struct alignas(sizeof(T) * count < 16 ? sizeof(T) * count : 16) Group {
  T items[count];
  static __device__ bool fits(const T *place) { return (unsigned long long)place % alignof(Group) == 0; }
};
template <typename T> DEVICE auto load_four(const T *buffer, long long index, long long stop) {
  Group<T, 4> group;
  if (index + 4 <= stop && group.fits(buffer + index)) group = *(const Group<T, 4> *)(buffer + index);
  else for (int step = 0; step < 4; step++) group.items[step] = buffer[smaller(index + step, stop - 1)];
  return STD::make_tuple(widen(group.items[0]), widen(group.items[1]), widen(group.items[2]), widen(group.items[3]));
}
template <typename T> DEVICE void store_each(T *, STD::tuple<>) {}
template <typename T, typename V, typename... Rest> DEVICE void store_each(T *place, STD::tuple<V, Rest...> values) {
  store(place, values.first);
  store_each(place + 1, values.rest);
}
template <typename T, typename... V> DEVICE void store_group(T *place, STD::tuple<V...> values) {
  Group<T, sizeof...(V)> group;
  if (!group.fits(place)) return store_each(place, values);
  store_each(group.items, values);
  *(decltype(group) *)place = group;
}

template <typename T, typename V> DEVICE T atomic_add(T *place, V value) { return atomicAdd(place, (T)value); }
template <typename V> DEVICE long long atomic_add(long long *place, V value) {
  return atomicAdd((unsigned long long *)place, (unsigned long long)value);
}
template <typename T, typename V> DEVICE T atomic_min(T *place, V value) { return atomicMin(place, (T)value); }
template <typename T, typename V> DEVICE T atomic_max(T *place, V value) { return atomicMax(place, (T)value); }
"""
