// The part of OpenCL's API that the probes use. Their build root has neither its headers nor a loader to link.
#include <dlfcn.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef void *Object;

enum {
    CL_INVALID_BUILD_OPTIONS = -43,
    CL_TRUE = 1,
    CL_MEM_READ_WRITE = 1 << 0,
    CL_MEM_COPY_HOST_PTR = 1 << 5,
    CL_DEVICE_ADDRESS_BITS = 0x100d,
    CL_DEVICE_IMAGE_SUPPORT = 0x1016,
    CL_DEVICE_EXTENSIONS = 0x1030,
    CL_DEVICE_IL_VERSION = 0x105b,
    CL_RGBA = 0x10b5,
    CL_UNORM_INT8 = 0x10d2,
    CL_SIGNED_INT32 = 0x10d9,
    CL_UNSIGNED_INT32 = 0x10dc,
    CL_FLOAT = 0x10de,
    CL_MEM_OBJECT_IMAGE2D = 0x10f1,
    CL_MEM_OBJECT_IMAGE3D = 0x10f2,
    CL_MEM_OBJECT_IMAGE2D_ARRAY = 0x10f3,
    CL_MEM_OBJECT_IMAGE1D = 0x10f4,
    CL_MEM_OBJECT_IMAGE1D_ARRAY = 0x10f5,
    CL_PROGRAM_BINARY_SIZES = 0x1165,
    CL_PROGRAM_BUILD_LOG = 0x1183,
};
#define CL_DEVICE_TYPE_ALL 0xffffffffu

typedef struct {
    uint32_t order, channel_type;
} ImageFormat;

typedef struct {
    uint32_t type;
    size_t width, height, depth, array_size, row_pitch, slice_pitch;
    uint32_t mip_levels, samples;
    Object buffer;
} ImageDescription;

typedef int clGetPlatformIDs(uint32_t, Object *, uint32_t *);
typedef int clGetDeviceIDs(Object, uint64_t, uint32_t, Object *, uint32_t *);
typedef int clGetDeviceInfo(Object, uint32_t, size_t, void *, size_t *);
typedef Object clCreateContext(void *, uint32_t, Object *, void *, void *, int *);
typedef Object clCreateCommandQueue(Object, Object, uint64_t, int *);
typedef Object clCreateProgramWithSource(Object, uint32_t, const char **, size_t *, int *);
typedef Object clCreateProgramWithIL(Object, const void *, size_t, int *);
typedef int clBuildProgram(Object, uint32_t, Object *, const char *, void *, void *);
typedef int clGetProgramBuildInfo(Object, Object, uint32_t, size_t, void *, size_t *);
typedef int clGetProgramInfo(Object, uint32_t, size_t, void *, size_t *);
typedef Object clCreateKernel(Object, const char *, int *);
typedef int clCreateKernelsInProgram(Object, uint32_t, Object *, uint32_t *);
typedef int clSetKernelArg(Object, uint32_t, size_t, const void *);
typedef Object clCreateBuffer(Object, uint64_t, size_t, void *, int *);
typedef Object clCreateImage(Object, uint64_t, const ImageFormat *, const ImageDescription *, void *, int *);
typedef int clEnqueueNDRangeKernel(Object, Object, uint32_t, const size_t *, const size_t *, const size_t *,
                                   uint32_t, void *, void *);
typedef int clEnqueueReadBuffer(Object, Object, uint32_t, size_t, size_t, void *, uint32_t, void *, void *);
typedef int clEnqueueWriteBuffer(Object, Object, uint32_t, size_t, size_t, void *, uint32_t, void *, void *);
typedef int clFinish(Object);

static inline void *loader_function(const char *name) {
    void *loader = dlopen("libOpenCL.so.1", RTLD_NOW);
    void *function = loader ? dlsym(loader, name) : NULL;
    if (!function) {
        fprintf(stderr, "error: %s\n", dlerror());
        exit(1);
    }
    return function;
}

static int cl_error;

static inline Object succeeded(const char *name, Object made) {
    if (cl_error) {
        fprintf(stderr, "error: %s fails with %d\n", name, cl_error);
        exit(1);
    }
    return made;
}

// Calls a function of the ICD loader. MUST, and MAKE for one that returns an object, end the program on an error.
#define CL(name, ...) ((name *)loader_function(#name))(__VA_ARGS__)
#define MUST(name, ...) (cl_error = CL(name, __VA_ARGS__), (void)succeeded(#name, NULL))
#define MAKE(name, ...) succeeded(#name, CL(name, __VA_ARGS__, &cl_error))
