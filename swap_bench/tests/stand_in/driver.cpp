// Dispatch, planted failures, handles, and the calls on devices and contexts.

#include "driver.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>

namespace {

std::mutex lock;
bool initialised = false;
int context_users = 0;
thread_local bool context_is_current = false;
constexpr uintptr_t kContext = 0xc0de;

struct Handles {
    std::map<uintptr_t, std::string> types;
    uintptr_t next = 1;

    ~Handles() {
        for (const auto& [handle, type] : types) {
            fprintf(stderr, "stand-in: leaked: %s\n", type.c_str());
        }
        if (context_users != 0) fprintf(stderr, "stand-in: leaked: context\n");
    }
} handles;

bool should_fail(const std::string& name) {
    static std::map<std::string, size_t> counts;
    const size_t count = ++counts[name];
    const char* wanted = getenv("STAND_IN_FAIL");
    if (!wanted || std::string(wanted).rfind(name + ":", 0) != 0) return false;
    char* suffix;
    const size_t first = strtoull(wanted + name.size() + 1, &suffix, 10);
    return count == first || (count > first && *suffix == '+');
}

void trace(const char* name) {
    static FILE* file = getenv("STAND_IN_TRACE") ? fopen(getenv("STAND_IN_TRACE"), "w") : nullptr;
    if (file) fprintf(file, "%s\n", name);
}

void require_device(int device) {
    require(initialised, "cuInit comes first");
    require(device >= 0 && size_t(device) < setting("STAND_IN_DEVICES", 1), "the device exists");
}

}  // namespace

Status call(const char* name, Kind kind, const std::function<void()>& body) {
    const std::lock_guard<std::mutex> guard(lock);
    trace(name);
    const bool fail = should_fail(name);
    if (fail && kind != Kind::kFinishing) {
        return kind == Kind::kAllocating ? kOutOfMemory : kUnknown;
    }
    try {
        require(kind == Kind::kEarly || (context_is_current && context_users > 0) ||
                    strcmp(name, "cuDevicePrimaryCtxRelease_v2") == 0,
                "a context is current on this thread");
        body();
    } catch (const char* rule) {
        fprintf(stderr, "stand-in: %s broke the rule that %s\n", name, rule);
        return kInvalid;
    } catch (Status status) {
        return status;
    }
    return fail ? kUnknown : kSuccess;
}

void require(bool holds, const char* rule) {
    if (!holds) throw rule;
}

size_t setting(const char* name, size_t fallback) {
    return getenv(name) ? strtoull(getenv(name), nullptr, 10) : fallback;
}

uintptr_t create_handle(const char* type) {
    handles.types[handles.next] = type;
    return handles.next++;
}

void require_handle(uintptr_t handle, const char* type) {
    const auto found = handles.types.find(handle);
    require(found != handles.types.end() && found->second == type, "a handle in use is alive");
}

void destroy_handle(uintptr_t handle, const char* type) {
    require_handle(handle, type);
    handles.types.erase(handle);
}

extern "C" {

Status cuGetErrorString(Status status, const char** text) {
    *text = status == kOutOfMemory ? "out of memory"
            : status == kNoDevice  ? "no CUDA-capable device is detected"
            : status == kInvalid   ? "invalid argument"
                                   : "unknown error";
    return kSuccess;
}

Status cuDriverGetVersion(int* version) {
    CALL(kEarly, { *version = setting("STAND_IN_VERSION", 12000); });
}

Status cuInit(unsigned flags) {
    CALL(kEarly, {
        require(flags == 0, "the flags are 0");
        if (setting("STAND_IN_DEVICES", 1) == 0) throw kNoDevice;
        initialised = true;
    });
}

Status cuDeviceGetCount(int* count) {
    CALL(kEarly, {
        require_device(0);
        *count = setting("STAND_IN_DEVICES", 1);
    });
}

Status cuDeviceGet(int* device, int ordinal) {
    CALL(kEarly, {
        require_device(ordinal);
        *device = ordinal;
    });
}

Status cuDeviceGetName(char* name, int len, int device) {
    CALL(kEarly, {
        require_device(device);
        snprintf(name, len, "test stand-in (not a GPU)");
    });
}

Status cuDeviceGetAttribute(int* value, int attribute, int device) {
    constexpr int kConcurrentManagedAccess = 89, kVirtualMemoryManagement = 102;
    CALL(kEarly, {
        require_device(device);
        *value = attribute == kConcurrentManagedAccess || attribute == kVirtualMemoryManagement;
    });
}

Status cuDevicePrimaryCtxRetain(uintptr_t* context, int device) {
    CALL(kEarly, {
        require_device(device);
        context_users++;
        *context = kContext;
    });
}

Status cuDevicePrimaryCtxRelease_v2(int device) {
    CALL(kFinishing, {
        require_device(device);
        require(context_users > 0, "a context is released as often as it was retained");
        require(--context_users > 0 || handles.types.empty(), "a context outlives its objects");
    });
}

Status cuCtxSetCurrent(uintptr_t context) {
    CALL(kEarly, {
        require(context == kContext && context_users > 0, "the context is retained");
        context_is_current = true;
    });
}

Status cuCtxSynchronize() {
    CALL(kFinishing, { finish_all_streams(); });
}
}
