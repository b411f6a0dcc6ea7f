// Builds and runs kernels over OpenCL's builtins on the first device, and compares the values.
// usage: opencl [TYPE BUILTIN]
//
// Each trial is a process of its own, so a crash is narrowed down like any other failure.
#include <dlfcn.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

typedef void *Object;
static void *loader;
#define CALL(result, name, types, ...) ((result (*) types)dlsym(loader, name))(__VA_ARGS__)
enum { PASSED, FAILED, NO_DEVICE, UNSUPPORTED };

typedef struct { const char *name, *arguments; double value; } Builtin;
// x is 0.5, y is 1.5 and z is 2.
static const Builtin REAL[] = {
    {"acos", "x", 1.0472},
    {"acosh", "y", 0.962424},
    {"asin", "x", 0.523599},
    {"asinh", "x", 0.481212},
    {"atan", "x", 0.463648},
    {"atanh", "x", 0.549306},
    {"atan2", "x, y", 0.321751},
    {"cbrt", "y", 1.14471},
    {"ceil", "y", 2},
    {"clamp", "z, x, y", 1.5},
    {"copysign", "x, -y", -0.5},
    {"cos", "x", 0.877583},
    {"cosh", "x", 1.12763},
    {"erf", "x", 0.5205},
    {"exp", "x", 1.64872},
    {"exp2", "x", 1.41421},
    {"exp10", "x", 3.16228},
    {"expm1", "x", 0.648721},
    {"fabs", "-x", 0.5},
    {"fdim", "y, x", 1},
    {"floor", "y", 1},
    {"fma", "x, y, z", 2.75},
    {"fmax", "x, y", 1.5},
    {"fmin", "x, y", 0.5},
    {"fmod", "z, y", 0.5},
    {"hypot", "y, z", 2.5},
    {"log", "y", 0.405465},
    {"log2", "y", 0.584963},
    {"log10", "y", 0.176091},
    {"log1p", "x", 0.405465},
    {"mad", "x, y, z", 2.75},
    {"mix", "y, z, x", 1.75},
    {"pow", "y, z", 2.25},
    {"rint", "y", 2},
    {"round", "y", 2},
    {"rsqrt", "z", 0.707107},
    {"sin", "x", 0.479426},
    {"sinh", "x", 0.521095},
    {"sqrt", "z", 1.41421},
    {"tan", "x", 0.546302},
    {"tanh", "x", 0.462117},
    {"trunc", "y", 1},
};
// x is 5, y is 12 and z is 2.
static const Builtin INTEGER[] = {
    {"abs", "x", 5}, {"abs_diff", "x, y", 7}, {"add_sat", "x, y", 17}, {"clamp", "y, z, x", 5},
    {"hadd", "x, y", 8}, {"mad_hi", "x, z, y", 12}, {"mad_sat", "x, y, z", 62}, {"max", "x, y", 12},
    {"min", "x, y", 5}, {"mul_hi", "x, z", 0}, {"popcount", "x", 2}, {"rhadd", "x, y", 9},
    {"rotate", "x, z", 20}, {"sub_sat", "y, x", 7},
};
#define COUNT(array) (int)(sizeof array / sizeof *array)

// Stores 42 through its argument. The word at ADDRESSING is 1 for 32 bits, and 2 for 64.
enum { ADDRESSING = 10 };
static uint32_t spirv[] = {
    0x07230203, 0x10000, 0, 10, 0, 0x20011, 4, 0x20011, 6, 0x3000e, 2, 2, 0x4000f, 6, 1, 'k',
    0x20013, 2, 0x30016, 3, 32, 0x40020, 4, 5, 3, 0x40021, 5, 2, 4, 0x4002b, 3, 6, 0x42280000,
    0x50036, 2, 1, 0, 5, 0x30037, 4, 7, 0x200f8, 8, 0x3003e, 7, 6, 0x100fd, 0x10038,
};

typedef struct { const char *type; const Builtin *builtins; int count; const char *options; int is_spirv; } Trial;

static int is_real(const char *type) { return strchr("fdh", *type) != NULL; }

// Each builtin is called for a scalar and for a vector. The inputs and results are floats.
static void write_source(char *text, Trial trial) {
    const char *type = trial.type;
    if (*type == 'd' || *type == 'h')
        text += sprintf(text, "_Pragma(\"OPENCL EXTENSION cl_khr_fp%d : enable\") ", *type == 'd' ? 64 : 16);
    text += sprintf(text, "kernel void k(global float *p) { float a = p[0], b = p[1], c = p[2]; ");
    for (int is_vector = 0; is_vector < 2; is_vector++) {
        text += sprintf(text, "{ %s%s x = (%s)a, y = (%s)b, z = (%s)c; ", type, is_vector ? "4" : "", type, type, type);
        for (int i = 0; i < trial.count; i++)
            text += sprintf(text, "p[%d] = %s(%s)%s; ", 4 + 2 * i + is_vector, trial.builtins[i].name,
                            trial.builtins[i].arguments, is_vector ? ".w" : "");
        text += sprintf(text, "} ");
    }
    sprintf(text, "*p = 42; }");
}

static int run(Trial trial) {
    static char source[16384], text[1 << 16];
    float values[4 + 2 * COUNT(REAL)] = {0.5f, 1.5f, 2};
    Object platforms[8], device = NULL, program;
    uint32_t count = 0, bits = 0;
    int error = 0;
    if (!is_real(trial.type))
        values[0] = 5, values[1] = 12;
    if (!(loader = dlopen("libOpenCL.so.1", RTLD_NOW)))
        return printf("%s\n", dlerror()), FAILED;
    CALL(int, "clGetPlatformIDs", (uint32_t, Object *, uint32_t *), 8, platforms, &count);
    for (uint32_t i = 0; i < count && i < 8 && !device; i++)
        CALL(int, "clGetDeviceIDs", (Object, uint64_t, uint32_t, Object *, void *), platforms[i], 0xffffffff, 1, &device, NULL);
    if (!device)
        return printf("the ICD loader lists %u platforms, and no device\n", count), NO_DEVICE;
#define INFO(name, place) CALL(int, "clGetDeviceInfo", (Object, uint32_t, size_t, void *, void *), device, name, sizeof place, &place, NULL)
    INFO(0x100d, bits);
    INFO(trial.is_spirv ? 0x105b : 0x1030, text);
    const char *claim = trial.is_spirv ? "SPIR-V" : *trial.type == 'd' ? "cl_khr_fp64" : *trial.type == 'h' ? "cl_khr_fp16" : "";
    if (!strstr(text, claim))
        return UNSUPPORTED;

    Object context = CALL(Object, "clCreateContext", (void *, uint32_t, Object *, void *, void *, int *), NULL, 1, &device, NULL, NULL, &error);
    const char *sources[] = {source};
    write_source(source, trial);
    spirv[ADDRESSING] = bits / 32;
    if (trial.is_spirv)
        program = CALL(Object, "clCreateProgramWithIL", (Object, void *, size_t, int *), context, spirv, sizeof spirv, &error);
    else
        program = CALL(Object, "clCreateProgramWithSource", (Object, uint32_t, const char **, void *, int *), context, 1, sources, NULL, &error);
    if (error || (error = CALL(int, "clBuildProgram", (Object, uint32_t, void *, const char *, void *, void *), program, 0, NULL, trial.options, NULL, NULL))) {
        *text = 0;
        CALL(int, "clGetProgramBuildInfo", (Object, Object, uint32_t, size_t, void *, void *), program, device, 0x1183, sizeof text, text, NULL);
        // rusticl refuses -g before it compiles anything.
        if (*trial.options && (error == -43 || strstr(text, "create Clang invocation")))
            return UNSUPPORTED;
        return printf("the build fails with %d: %.400s\n", error, text), FAILED;
    }
    size_t one = 1;
    Object kernel = CALL(Object, "clCreateKernel", (Object, const char *, int *), program, "k", &error);
    Object queue = CALL(Object, "clCreateCommandQueue", (Object, Object, uint64_t, int *), context, device, 0, &error);
    Object buffer = CALL(Object, "clCreateBuffer", (Object, uint64_t, size_t, void *, int *), context, 0x21, sizeof values, values, &error);
    if (error || (error = CALL(int, "clSetKernelArg", (Object, uint32_t, size_t, void *), kernel, 0, sizeof buffer, &buffer))
        || (error = CALL(int, "clEnqueueNDRangeKernel", (Object, Object, uint32_t, void *, size_t *, void *, uint32_t, void *, void *), queue, kernel, 1, NULL, &one, NULL, 0, NULL, NULL))
        || (error = CALL(int, "clEnqueueReadBuffer", (Object, Object, uint32_t, size_t, size_t, void *, uint32_t, void *, void *), queue, buffer, 1, 0, sizeof values, values, 0, NULL, NULL)))
        return printf("the kernel builds, and running it fails with %d\n", error), FAILED;
    if (values[0] != 42)
        return printf("the kernel seems to run, and stores nothing\n"), FAILED;
    for (int i = 0; i < 2 * trial.count; i++) {
        Builtin builtin = trial.builtins[i / 2];
        if (!(fabs(values[4 + i] - builtin.value) <= (*trial.type == 'h' ? 2e-2 : 1e-4)))
            return printf("%s of %s%s gives %g, not %g\n", builtin.name, trial.type, i % 2 ? "4" : "", values[4 + i], builtin.value), FAILED;
    }
    return PASSED;
}

static pid_t start(Trial trial, int is_quiet) {
    pid_t child = fork();
    if (child < 0)
        perror("fork"), exit(77);
    if (child == 0) {
        if (is_quiet && freopen("/dev/null", "w", stdout))
            dup2(1, 2);
        int status = run(trial);
        fflush(stdout);
        _exit(100 + status);
    }
    return child;
}

static int finish(pid_t child, int is_quiet) {
    int status;
    waitpid(child, &status, 0);
    if (WIFSIGNALED(status) && !is_quiet)
        printf("the driver dies of signal %d\n", WTERMSIG(status));
    return WIFEXITED(status) && WEXITSTATUS(status) >= 100 && WEXITSTATUS(status) <= 103 ? WEXITSTATUS(status) - 100 : FAILED;
}

// Runs one trial on each core at a time. Gives a bit for each that fails.
static int failing(const Trial *trials, int count) {
    pid_t children[16];
    int cores = sysconf(_SC_NPROCESSORS_ONLN), started = 0, bits = 0;
    for (int i = 0; i < count; i++) {
        for (; started < count && started < i + cores; started++)
            children[started] = start(trials[started], 1);
        bits |= (finish(children[i], 1) == FAILED) << i;
    }
    return bits;
}

static int failures;

static void report(Trial trial, const char *what) {
    static char source[16384];
    if (!failures++) {
        finish(start(trial, 0), 0);
        write_source(source, trial);
        if (trial.is_spirv)
            printf("REPEAT: cd /usr/share/ocl-audit/probes && cc -o /tmp/opencl opencl.c -lm && RUSTICL_ENABLE=llvmpipe /tmp/opencl\n");
        else
            printf("REPEAT: apt-get install python3-pyopencl && RUSTICL_ENABLE=llvmpipe python3 -c 'import numpy, pyopencl as cl, pyopencl.array as a; "
                   "q = cl.CommandQueue(cl.create_some_context(False)); p = a.to_device(q, numpy.float32([%s, 2, 0, 0, 0])); "
                   "cl.Program(q.context, \"\"\"%s\"\"\").build(\"%s\").k(q, [1], None, p.data); print(p)'\n",
                   is_real(trial.type) ? ".5, 1.5" : "5, 12", source, trial.options);
    }
    printf("FAIL: %s\n", what);
}

// Halves a list that fails, down to single builtins.
static void narrow(Trial trial) {
    char what[64];
    Trial halves[] = {trial, trial};
    halves[0].count /= 2, halves[1].builtins += halves[0].count, halves[1].count -= halves[0].count;
    int failed = trial.count > 1 ? failing(halves, 2) : 0;
    for (int i = 0; i < 2; i++)
        if (failed >> i & 1)
            narrow(halves[i]);
    if (!failed) {
        snprintf(what, sizeof what, "%s(%s)", trial.count == 1 ? trial.builtins->name : "several together", trial.type);
        trial.count = 1;
        report(trial, what);
    }
}

int main(int count, char **arguments) {
    const char *types[] = {"float", "double", "half", "char", "ushort", "int", "ulong"};
    Trial empty = {"float", REAL, 0, "", 0}, trials[COUNT(types) + 2];
    int tried = 0;
    setvbuf(stdout, NULL, _IONBF, 0);
    int status = finish(start(empty, 1), 1);
    if (status != PASSED)
        return report(empty, status == NO_DEVICE ? "no device" : "any kernel"), 1;
    for (int t = 0; t < COUNT(types); t++) {
        Trial trial = {types[t], is_real(types[t]) ? REAL : INTEGER, is_real(types[t]) ? COUNT(REAL) : COUNT(INTEGER), "", 0};
        if (count == 3) {
            while (trial.count && (strcmp(trial.type, arguments[1]) || strcmp(trial.builtins->name, arguments[2])))
                trial.builtins++, trial.count--;
            if (!trial.count)
                continue;
            trial.count = 1;
        }
        trials[tried++] = trial;
    }
    if (count < 3) {
        trials[tried++] = (Trial){"float", REAL, 2, "-g", 0};
        trials[tried++] = (Trial){"float", REAL, 0, "", 1};
    }
    int failed = failing(trials, tried);
    for (int i = 0; i < tried; i++) {
        if (!(failed >> i & 1))
            continue;
        if (trials[i].is_spirv || *trials[i].options)
            report(trials[i], trials[i].is_spirv ? "SPIR-V" : trials[i].options);
        else
            narrow(trials[i]);
    }
    return failures > 0;
}
