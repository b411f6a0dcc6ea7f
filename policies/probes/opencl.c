// Builds and runs kernels on the first OpenCL device, and compares the values.
// usage: opencl NAME...    those builtins of builtins.txt, or `nothing` for a kernel that calls none
//        opencl -g         a kernel with debug information
//        opencl --spirv    a kernel from SPIR-V
//        opencl            all of these
#include "kernels.h"
#include "spirv.h"

static const char TRIVIAL[] = "kernel void k(global float *p) { *p = 42; }";
static const char CALLING[] = "kernel void k(global float *p) { *p = fabs(*p - 42) + acos(*p + 1); }";

// Listing a device and building prove little: without ld, pocl does both and then stores nothing.
static int stores_42(Object program, const char *options) {
    float value = 0;
    build(program, options);
    generate_code(program);
    Object kernel = MAKE(clCreateKernel, program, "k");
    Object buffer = MAKE(clCreateBuffer, context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, sizeof value, &value);
    MUST(clSetKernelArg, kernel, 0, sizeof buffer, &buffer);
    launch_one_item(kernel);
    MUST(clEnqueueReadBuffer, queue, buffer, CL_TRUE, 0, sizeof value, &value, 0, NULL, NULL);
    if (value != 42)
        printf("error: the kernel seems to run: expected 42, got %g\n", value);
    return value == 42 ? PASSED : FAILED;
}

static int try_spirv(void) {
    SPIRV[ADDRESSING_MODEL] = device_number(CL_DEVICE_ADDRESS_BITS) == 64 ? Physical64 : Physical32;
    return stores_42(program_from_spirv(SPIRV, sizeof SPIRV), "");
}

// Tells builtins.sh what the device does not claim.
static void leave_out_unclaimed(void) {
    const struct {
        const char *extension, *checks;
    } optional[] = {
        {"cl_khr_fp16", ":half"},
        {"cl_khr_fp64", ":double"},
        {"cl_khr_int64_base_atomics", "^atom_(add|sub|xchg|inc|dec|cmpxchg):u?long"},
        {"cl_khr_int64_extended_atomics", "^atom_(min|max|and|or|xor):u?long"},
    };
    char pattern[4096];
    snprintf(pattern, sizeof pattern / 2, "%s", getenv("WITHOUT") ? getenv("WITHOUT") : "");
    for (size_t i = 0; i < COUNT(optional); i++)
        if (!device_claims(CL_DEVICE_EXTENSIONS, optional[i].extension))
            strcat(strcat(pattern, " "), optional[i].checks);
    if (!device_number(CL_DEVICE_IMAGE_SUPPORT))
        strcat(pattern, " image");
    setenv("WITHOUT", pattern, 1);
}

static char *source_for(int count, char **names) {
    static char list[1 << 16];
    for (int i = 0; i < count && strlen(list) + strlen(names[i]) + 2 < sizeof list; i++)
        strcat(strcat(list, " "), names[i]);
    setenv("NAMES", list, 1);
    leave_out_unclaimed();
    FILE *writer = popen("set -f; sh builtins.sh $NAMES", "r");
    char *source = writer ? read_stream(writer).bytes : NULL;
    if (!writer || pclose(writer))
        exit(FAILED);
    return source;
}

static int try_builtins(int count, char **names) {
    char *source = source_for(count, names);
    Object program = program_from_source(source);
    build(program, "-w");
    return run_kernels(program, source) ? FAILED : PASSED;
}

// Each runs in a process of its own, since one that does not apply ends it.
static int try_all(const char *self) {
    setenv("SELF", self, 1);
    int has_failed = system("for way in -g --spirv; do \"$SELF\" $way || [ $? = 77 ] || exit; done");
    return try_builtins(0, NULL) || has_failed ? FAILED : PASSED;
}

int main(int count, char **arguments) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    open_device();
    if (count == 1)
        return try_all(arguments[0]);
    if (!strcmp(arguments[1], "nothing"))
        return stores_42(program_from_source(TRIVIAL), "");
    if (!strcmp(arguments[1], "-g"))
        return stores_42(program_from_source(CALLING), "-g");
    if (!strcmp(arguments[1], "--spirv"))
        return try_spirv();
    return try_builtins(count - 1, arguments + 1);
}
