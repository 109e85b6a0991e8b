// A test-only stand-in for libcuda. Its times mean nothing, and it is never shipped.
//
// It runs queued work only when that is waited for, so a missing wait shows as wrong data. A call
// that breaks a documented rule is refused, with a line on stderr that starts "stand-in:". So is
// anything still held at exit. The environment sets it up:
//
//   STAND_IN_FAIL=NAME:N   fail the Nth call of NAME; NAME:N+ fails every later one too
//   STAND_IN_TRACE=FILE    write the name of each call there, one a line
//   STAND_IN_MEMORY, STAND_IN_DEVICES, STAND_IN_VERSION   bytes, count, and 12000 for CUDA 12.0
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

enum Status { kSuccess = 0, kInvalid = 1, kOutOfMemory = 2, kNoDevice = 100, kUnknown = 999 };

// Device addresses are host addresses here.
using Address = uintptr_t;

struct Range {
    Address start;
    size_t len;

    Address end() const { return start + len; }
    bool overlaps(Range other) const { return start < other.end() && other.start < end(); }
    bool contains(Range other) const { return start <= other.start && other.end() <= end(); }
};

enum class Kind {
    kEarly,       // needs no context
    kPlain,       // a planted failure does nothing else
    kAllocating,  // the same, and it is "out of memory"
    kFinishing,   // waits or releases even when it fails, as a caller has no second way to
};

// Runs the body of a driver call, under the one lock.
Status call(const char* name, Kind kind, const std::function<void()>& body);
#define CALL(kind, ...) return call(__func__, Kind::kind, [&] __VA_ARGS__)

// Ends the call unless the rule holds.
void require(bool holds, const char* rule);

size_t setting(const char* name, size_t fallback);

// Opaque handles, which must all be destroyed. Each is used once, so a stale one is caught.
uintptr_t create_handle(const char* type);
void require_handle(uintptr_t handle, const char* type);
void destroy_handle(uintptr_t handle, const char* type);

// memory.cpp
void require_device_memory(Range range);
Range allocation_around(Address address);
bool is_managed(Range range);

// streams.cpp
void require_idle(Range range);
void finish_all_streams();
