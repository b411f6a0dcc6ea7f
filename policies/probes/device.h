// Opens the first OpenCL device, and builds programs for it.
#pragma once
#include <string.h>

#include "cl.h"
#include "probe.h"

static Object device, context, queue;

static inline void open_device(void) {
    Object platforms[16];
    uint32_t count = 0;
    CL(clGetPlatformIDs, COUNT(platforms), platforms, &count);
    for (uint32_t i = 0; i < count && i < COUNT(platforms) && !device; i++)
        CL(clGetDeviceIDs, platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    if (!device) {
        fprintf(stderr, "error: the ICD loader lists %u platforms, and no device\n", count);
        exit(FAILED);
    }
    context = MAKE(clCreateContext, NULL, 1, &device, NULL, NULL);
    queue = MAKE(clCreateCommandQueue, context, device, 0);
}

static inline uint32_t device_number(uint32_t property) {
    uint32_t number = 0;
    MUST(clGetDeviceInfo, device, property, sizeof number, &number, NULL);
    return number;
}

static inline int device_claims(uint32_t property, const char *word) {
    static char text[1 << 16];
    return !CL(clGetDeviceInfo, device, property, sizeof text - 1, text, NULL) && strstr(text, word);
}

static inline Object program_from_source(const char *source) {
    return MAKE(clCreateProgramWithSource, context, 1, &source, NULL);
}

static inline Object program_from_spirv(const void *module, size_t size) {
    if (!device_claims(CL_DEVICE_IL_VERSION, "SPIR-V")) {
        puts("the device takes no SPIR-V");
        exit(DOES_NOT_APPLY);
    }
    return MAKE(clCreateProgramWithIL, context, module, size);
}

static inline void build(Object program, const char *options) {
    int error = CL(clBuildProgram, program, 0, NULL, options, NULL, NULL);
    if (!error)
        return;
    size_t size = 0;
    CL(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    CL(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    // rusticl refuses -g before it compiles anything.
    if (!strcmp(options, "-g") && (error == CL_INVALID_BUILD_OPTIONS || strstr(log, "create Clang invocation"))) {
        puts("the driver does not take -g");
        exit(DOES_NOT_APPLY);
    }
    fprintf(stderr, "%s\nerror: clBuildProgram fails with %d\n", log, error);
    exit(FAILED);
}

// A driver may put off its work until the kernels are made, or the binary is asked for.
static inline void generate_code(Object program) {
    uint32_t count = 0;
    size_t size = 0;
    MUST(clCreateKernelsInProgram, program, 0, NULL, &count);
    if (count)
        MUST(clCreateKernelsInProgram, program, count, calloc(count, sizeof(Object)), NULL);
    MUST(clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
    if (count && !size) {
        fprintf(stderr, "error: the program builds, and has no binary\n");
        exit(FAILED);
    }
}
