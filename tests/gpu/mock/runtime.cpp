// Runs a CUDA grid on one host thread. Each CUDA thread is a coroutine that gives way at a barrier or a shuffle.
//
// It is harsher than a device. Blocks and threads take their turns in changing orders, a warp runs as far ahead of the
// others as it can, and shared memory starts as rubbish. A launch fails on an access outside its arguments, on a race,
// on a barrier or shuffle that some thread does not reach, and on undefined arithmetic.
#undef _FORTIFY_SOURCE  // It forbids jumps between stacks.
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

struct Place { unsigned x; };
Place threadIdx, blockIdx, blockDim, gridDim;

namespace {

constexpr int MAX_THREADS = 1024, STACK_BYTES = 1 << 16, SHARED_BYTES = 1 << 17, GAP = 256;
typedef unsigned long Address;

enum State { READY, AT_BARRIER, AT_SHUFFLE, DONE };
struct Thread { jmp_buf place; bool exists; State state; int site, turn; } threads[MAX_THREADS];
alignas(64) char stacks[MAX_THREADS][STACK_BYTES];
jmp_buf scheduler, failure;
char message[256];

void (*kernel)(void **);
void **arguments;
const Address *buffers;
int buffer_count;

// Two turns, because a lane may offer its next value before the others have read this one.
unsigned long long offers[2][MAX_THREADS];
int any_condition, barrier_result;

// Time passes at each barrier. Two threads may touch one place only if a barrier that joins them lies between.
long now, launch_started, block_started, block_synced, warp_synced[MAX_THREADS / 32];
struct Touch { long time; int thread; };
struct Shadow { Touch write, read, other_read, atomic; } shadows[SHARED_BYTES];
// Global memory has a shadow for only so many places. The latest takes over from any other with its hash.
constexpr int HASH_BITS = 18;
struct Watched { Address address; Shadow shadow; } watched[1 << HASH_BITS];
alignas(64) char shared[SHARED_BYTES];
struct Allocation { int site; Address start, bytes; } allocations[256];
int allocation_count;
Address shared_used, block_read;

[[noreturn]] void fail(const char *format, ...) {
  int length = snprintf(message, sizeof message, "block %u, thread %u: ", blockIdx.x, threadIdx.x);
  va_list values;
  va_start(values, format);
  vsnprintf(message + length, sizeof message - length, format, values);
  for (Thread &thread : threads) thread.exists = false;
  _longjmp(failure, 1);
}

void give_way(State state, int site) {
  Thread &self = threads[threadIdx.x];
  self.state = state;
  self.site = site;
  if (!_setjmp(self.place)) _longjmp(scheduler, 1);
}

void live() {
  for (;;) {
    kernel(arguments);
    give_way(DONE, -1);
  }
}

__attribute__((noinline)) void resume(unsigned index) {
  threadIdx.x = index;
  if (_setjmp(scheduler)) return;
  if (threads[index].exists) _longjmp(threads[index].place, 1);
  threads[index].exists = true;
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack = {stacks[index], 0, STACK_BYTES};
  makecontext(&context, live, 0);
  setcontext(&context);
}

// Runs a warp until each of its lanes is at a barrier or done.
void run_warp(unsigned first, bool backwards) {
  unsigned lanes = blockDim.x - first < 32 ? blockDim.x - first : 32;
  for (;;) {
    Thread *waiting = nullptr;
    for (unsigned step = 0; step < lanes; step++) {
      unsigned index = first + (backwards ? lanes - 1 - step : step);
      if (threads[index].state == READY) resume(index);
      if (threads[index].state == AT_SHUFFLE) waiting = threads + index;
    }
    if (!waiting) return;
    int site = waiting->site;
    for (unsigned index = first; index < first + 32; index++) {
      if (index >= blockDim.x || threads[index].state != AT_SHUFFLE || threads[index].site != site)
        fail("thread %u misses a shuffle, ballot or warp barrier that others of its warp are at", index);
      threads[index].state = READY;
    }
    if (site < 0) warp_synced[first / 32] = ++now;
  }
}

void run_block() {
  unsigned warps = (blockDim.x + 31) / 32;
  for (unsigned index = 0; index < blockDim.x; index++) threads[index].state = READY, threads[index].turn = 0;
  block_started = ++now;
  for (unsigned phase = blockIdx.x + 1;; phase++) {
    block_synced = ++now;
    barrier_result = any_condition;
    any_condition = 0;
    for (unsigned step = 0; step < warps; step++) run_warp(32 * (phase & 1 ? warps - 1 - step : step), phase & 2);
    State state = threads[0].state;
    for (unsigned index = 0; index < blockDim.x; index++) {
      if (threads[index].state != state || threads[index].site != threads[0].site)
        fail("threads 0 and %u do not reach the same barrier", index);
      threads[index].state = READY;
    }
    if (state == DONE) return;
  }
}

void check_race(const Touch &touch, bool is_shared, const char *ours, const char *theirs) {
  if (touch.time < (is_shared ? block_started : launch_started)) return;
  if (touch.time < block_started) fail("a race in global memory: it %s what another block %s", ours, theirs);
  bool same_warp = (unsigned)touch.thread / 32 == threadIdx.x / 32;
  if (touch.time < block_synced || (unsigned)touch.thread == threadIdx.x) return;
  if (!same_warp || touch.time >= warp_synced[threadIdx.x / 32])
    fail("a race in %s memory: it %s what thread %d %s, with no barrier between", is_shared ? "shared" : "global", ours,
         touch.thread, theirs);
}

enum Access { READ, WRITE, ATOMIC };

// In global memory, kernels may write one value from several threads, and peek at a flag that atomics change.
void record(Shadow &shadow, Access access, bool is_shared) {
  Touch touch = {now, (int)threadIdx.x};
  const char *verb = access == READ ? "reads" : "writes";
  if (is_shared || access != WRITE) check_race(shadow.write, is_shared, verb, "wrote");
  if (access == WRITE || (is_shared && access == READ)) check_race(shadow.atomic, is_shared, verb, "changed");
  if (access == WRITE || (is_shared && access == ATOMIC))
    check_race(shadow.read, is_shared, verb, "read"), check_race(shadow.other_read, is_shared, verb, "read");
  if (access == READ && (shadow.read.thread != touch.thread || shadow.read.time < block_started))
    shadow.other_read = shadow.read;
  (access == READ ? shadow.read : access == WRITE ? shadow.write : shadow.atomic) = touch;
}

void check_shared(Address offset, Address bytes, Access access) {
  int index = 0;
  while (index < allocation_count && offset - allocations[index].start >= allocations[index].bytes) index++;
  if (index == allocation_count || offset + bytes > allocations[index].start + allocations[index].bytes)
    fail("an access outside a shared buffer");
  record(shadows[offset], access, true);
}

void check_global(Address address, Address bytes, Access access) {
  block_read += access == READ ? bytes : 0;
  Watched &place = watched[address * 0x9E3779B97F4A7C15ul >> (64 - HASH_BITS)];
  if (place.address != address) place = {address};
  record(place.shadow, access, false);
}

void check(Address address, Address bytes, Access access) {
  if (address - (Address)stacks < sizeof stacks) return;
  if (address - (Address)shared < SHARED_BYTES) return check_shared(address - (Address)shared, bytes, access);
  for (int index = 0; index < buffer_count; index++)
    if (address >= buffers[2 * index] && address + bytes <= buffers[2 * index + 1])
      return check_global(address, bytes, access);
  const Place *places[] = {&threadIdx, &blockIdx, &blockDim, &gridDim};
  for (const Place *place : places)
    if (address == (Address)place) return;
  fail("a %s of %lu bytes outside the kernel's arguments", access == READ ? "read" : "write", bytes);
}

}  // namespace

extern "C" {

// g++ calls these before each access of a kernel that it compiled with -fsanitize=kernel-address.
#define CHECKS(bytes) \
  void __asan_load##bytes##_noabort(Address address) { check(address, bytes, READ); } \
  void __asan_store##bytes##_noabort(Address address) { check(address, bytes, WRITE); }
CHECKS(1) CHECKS(2) CHECKS(4) CHECKS(8) CHECKS(16)
void __asan_loadN_noabort(Address address, Address bytes) { check(address, bytes, READ); }
void __asan_storeN_noabort(Address address, Address bytes) { check(address, bytes, WRITE); }
void shim_atomic(const void *place, int bytes) { check((Address)place, bytes, ATOMIC); }

#define UNDEFINED(name, what) void __ubsan_handle_##name() { fail(what); }
UNDEFINED(add_overflow, "a signed sum overflows")
UNDEFINED(sub_overflow, "a signed difference overflows")
UNDEFINED(mul_overflow, "a signed product overflows")
UNDEFINED(negate_overflow, "a negation overflows")
UNDEFINED(divrem_overflow, "a signed quotient overflows")
UNDEFINED(shift_out_of_bounds, "a shift is negative, or as wide as its type")
UNDEFINED(float_cast_overflow, "a float does not fit the integer that it is cast to")

void *shim_shared(int site, unsigned long bytes) {
  for (int index = 0; index < allocation_count; index++)
    if (allocations[index].site == site) return shared + allocations[index].start;
  Address start = (shared_used + GAP) / 16 * 16;
  shared_used = start + bytes;
  if (shared_used + GAP > SHARED_BYTES) fail("too much shared memory");
  allocations[allocation_count++] = {site, start, bytes};
  return memset(shared + start, 0x7b, bytes);
}

int shim_barrier(int site, int condition) {
  any_condition |= condition != 0;
  give_way(AT_BARRIER, site);
  return barrier_result;
}

const unsigned long long *shim_exchange(int site, unsigned long long value, int orders_memory) {
  int turn = threads[threadIdx.x].turn ^= 1;
  offers[turn][threadIdx.x] = value;
  give_way(AT_SHUFFLE, orders_memory ? ~site : site);
  return offers[turn] + (threadIdx.x & ~31u);
}

// The most bytes that any one block has read from global memory, since the host last reset it.
Address shim_most_read;

// `bounds` has the start and the end of each buffer. Returns why the launch failed, or null.
const char *shim_launch(void (*entry)(void **), unsigned blocks, unsigned block_size, void **values,
                        const Address *bounds, int count) {
  if (_setjmp(failure)) return message;
  kernel = entry, arguments = values, buffers = bounds, buffer_count = count;
  launch_started = ++now;
  gridDim.x = blocks, blockDim.x = block_size;
  for (unsigned step = 0; step < blocks; step++) {
    blockIdx.x = step & 1 ? step / 2 : blocks - 1 - step / 2;
    allocation_count = shared_used = block_read = 0;
    run_block();
    if (block_read > shim_most_read) shim_most_read = block_read;
  }
  return nullptr;
}
}
