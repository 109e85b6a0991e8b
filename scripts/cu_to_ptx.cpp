// Compiles the CUDA source on stdin to PTX on stdout, with NVRTC. Arguments are NVRTC's options.
// scripts/build-ptx builds and runs it.

#include <nvrtc.h>

#include <iostream>
#include <iterator>
#include <string>

int main(int argc, char** argv) {
    const std::string source(std::istreambuf_iterator<char>(std::cin), {});
    nvrtcProgram program;
    if (nvrtcCreateProgram(&program, source.c_str(), "kernel.cu", 0, nullptr, nullptr)) return 1;
    const nvrtcResult compiled = nvrtcCompileProgram(program, argc - 1, argv + 1);

    size_t size = 0;
    if (nvrtcGetProgramLogSize(program, &size)) return 1;
    std::string log(size, '\0');
    if (nvrtcGetProgramLog(program, log.data())) return 1;
    std::cerr << log.c_str();
    // The log holds only errors and warnings, and a warning fails the build too.
    if (compiled != NVRTC_SUCCESS || log[0] != '\0') return 1;

    if (nvrtcGetPTXSize(program, &size)) return 1;
    std::string ptx(size, '\0');
    if (nvrtcGetPTX(program, ptx.data())) return 1;
    std::cout << ptx.c_str();
}
