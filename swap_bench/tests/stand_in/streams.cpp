// Streams, events, modules, and the work that waits in a stream until someone waits for it.

#include <chrono>
#include <cstring>
#include <deque>
#include <map>

#include "driver.h"
#include "kernels.h"

namespace {

using Clock = std::chrono::steady_clock;

struct Work {
    std::function<void()> run;
    std::vector<Range> uses;
};

struct Event {
    uintptr_t stream = 0;
    bool done = false;
    Clock::time_point time;
};

std::map<uintptr_t, std::deque<Work>> streams;
std::map<uintptr_t, Event> events;

struct Module {
    std::string ptx;
    std::map<std::string, Kernel> functions;
};
std::map<uintptr_t, Module> modules;

// A function, because other files add to it while statics are being initialised.
std::map<std::string, Kernel>& kernels() {
    static std::map<std::string, Kernel> all;
    return all;
}

// Lets a launch count its module among the things it uses. No memory has so low an address.
Range module_range(uintptr_t module) {
    return {module, 1};
}

void enqueue(uintptr_t stream, std::vector<Range> uses, std::function<void()> run) {
    require_handle(stream, "stream");
    streams[stream].push_back({std::move(run), std::move(uses)});
}

void run_next(std::deque<Work>& queue) {
    queue.front().run();
    queue.pop_front();
}

void finish(std::deque<Work>& queue) {
    while (!queue.empty()) run_next(queue);
}

void enqueue_copy(Address to, Address from, size_t len, uintptr_t stream) {
    require(!Range{to, len}.overlaps({from, len}), "a copy's ends do not overlap");
    enqueue(stream, {{to, len}, {from, len}},
            [=] { memcpy(reinterpret_cast<void*>(to), reinterpret_cast<void*>(from), len); });
}

// Backwards, so that a kernel which counts on the order of its threads fails.
void run_grid(unsigned blocks, unsigned threads, const Launch& launch) {
    gridDim.x = blocks;
    blockDim.x = threads;
    for (blockIdx.x = blocks; blockIdx.x-- > 0;) {
        for (threadIdx.x = threads; threadIdx.x-- > 0;) {
            shuffles_by_this_thread = 0;
            launch.run_thread();
        }
    }
}

uintptr_t module_of(const Kernel* function) {
    for (const auto& [handle, module] : modules) {
        for (const auto& [name, kernel] : module.functions) {
            if (&kernel == function) return handle;
        }
    }
    throw "a kernel's module is loaded";
}

}  // namespace

bool add_kernel(const std::string& name, Kernel kernel) {
    return kernels().emplace(name, std::move(kernel)).second;
}

void require_idle(Range range) {
    for (const auto& [handle, queue] : streams) {
        for (const Work& work : queue) {
            for (Range use : work.uses) {
                require(!use.overlaps(range), "nothing is released while queued work uses it");
            }
        }
    }
}

void finish_all_streams() {
    for (auto& [handle, queue] : streams) finish(queue);
}

extern "C" {

Status cuStreamCreate(uintptr_t* stream, unsigned) {
    CALL(kPlain, { *stream = create_handle("stream"); });
}

Status cuStreamSynchronize(uintptr_t stream) {
    CALL(kFinishing, {
        require_handle(stream, "stream");
        finish(streams[stream]);
    });
}

Status cuStreamDestroy_v2(uintptr_t stream) {
    CALL(kFinishing, {
        require(streams[stream].empty(), "a stream's work is waited for");
        destroy_handle(stream, "stream");
        streams.erase(stream);
    });
}

Status cuEventCreate(uintptr_t* event, unsigned flags) {
    constexpr unsigned kDisableTiming = 2;
    CALL(kPlain, {
        require(!(flags & kDisableTiming), "an event keeps time");
        *event = create_handle("event");
    });
}

Status cuEventRecord(uintptr_t event, uintptr_t stream) {
    CALL(kPlain, {
        require_handle(event, "event");
        events[event] = {stream, false, {}};
        enqueue(stream, {}, [=] {
            if (events.count(event)) events[event] = {stream, true, Clock::now()};
        });
    });
}

// Runs the stream as far as the event, and no further.
Status cuEventSynchronize(uintptr_t event) {
    CALL(kPlain, {
        require(events.count(event), "an event is recorded before it is waited for");
        while (!events[event].done) run_next(streams[events[event].stream]);
    });
}

Status cuEventElapsedTime(float* milliseconds, uintptr_t start, uintptr_t end) {
    CALL(kPlain, {
        for (uintptr_t event : {start, end}) {
            require(events.count(event) && events[event].done, "timed events have happened");
        }
        const Clock::duration elapsed = events[end].time - events[start].time;
        *milliseconds = std::chrono::duration<float>(elapsed).count() * 1000;
    });
}

Status cuEventDestroy_v2(uintptr_t event) {
    CALL(kFinishing, {
        destroy_handle(event, "event");
        events.erase(event);
    });
}

Status cuMemcpyHtoDAsync_v2(Address to, Address from, size_t len, uintptr_t stream) {
    CALL(kPlain, {
        require_device_memory({to, len});
        enqueue_copy(to, from, len, stream);
    });
}

Status cuMemcpyDtoHAsync_v2(Address to, Address from, size_t len, uintptr_t stream) {
    CALL(kPlain, {
        require_device_memory({from, len});
        enqueue_copy(to, from, len, stream);
    });
}

Status cuMemcpyDtoDAsync_v2(Address to, Address from, size_t len, uintptr_t stream) {
    CALL(kPlain, {
        require_device_memory({to, len});
        require_device_memory({from, len});
        enqueue_copy(to, from, len, stream);
    });
}

Status cuMemsetD8Async(Address to, unsigned char byte, size_t len, uintptr_t stream) {
    CALL(kPlain, {
        require_device_memory({to, len});
        enqueue(stream, {{to, len}}, [=] { memset(reinterpret_cast<void*>(to), byte, len); });
    });
}

Status cuMemPrefetchAsync(Address start, size_t len, int, uintptr_t stream) {
    CALL(kPlain, {
        require(is_managed({start, len}), "prefetched memory is managed");
        enqueue(stream, {{start, len}}, [] {});
    });
}

Status cuModuleLoadData(uintptr_t* module, const char* ptx) {
    CALL(kPlain, {
        require(strstr(ptx, "\n.version 8.0\n"), "the PTX suits a CUDA 12.0 driver");
        *module = create_handle("module");
        modules[*module].ptx = ptx;
    });
}

Status cuModuleGetFunction(const Kernel** function, uintptr_t module, const char* name) {
    CALL(kPlain, {
        require_handle(module, "module");
        const std::string entry = ".entry " + std::string(name) + "(";
        require(modules[module].ptx.find(entry) != std::string::npos && kernels().count(name),
                "the kernel is in the PTX and in the source");
        *function = &(modules[module].functions[name] = kernels()[name]);
    });
}

Status cuModuleUnload(uintptr_t module) {
    CALL(kFinishing, {
        require_idle(module_range(module));
        destroy_handle(module, "module");
        modules.erase(module);
    });
}

Status cuLaunchKernel(const Kernel* function, unsigned blocks, unsigned grid_y, unsigned grid_z,
                      unsigned threads, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                      uintptr_t stream, void** arguments, void** extra) {
    CALL(kPlain, {
        require(blocks >= 1 && blocks < 1u << 31 && threads >= 1 && threads <= 1024,
                "the grid and block are within the limits");
        require(grid_y * grid_z * block_y * block_z == 1 && shared_bytes == 0 && !extra,
                "a launch is of the one-dimensional kind that the stand-in can run");
        std::vector<Range> uses = {module_range(module_of(function))};
        const Launch launch = (*function)(arguments);
        for (const void* pointer : launch.pointers) {
            uses.push_back(allocation_around(reinterpret_cast<Address>(pointer)));
        }
        enqueue(stream, uses, [=] { run_grid(blocks, threads, launch); });
    });
}
}
