// Compiles and links OpenCL C for $GPU with comgr, in the steps that ROCm's driver takes.
// usage: comgr LIBRARY [FILE OPTION...]    The default file is macros.cl.
#include <stdint.h>

#include "library.h"

typedef uint64_t Handle;
typedef void amd_comgr_get_version(size_t *, size_t *);
typedef int amd_comgr_create_data(int, Handle *);
typedef int amd_comgr_set_data(Handle, size_t, const char *);
typedef int amd_comgr_set_data_name(Handle, const char *);
typedef int amd_comgr_create_data_set(Handle *);
typedef int amd_comgr_data_set_add(Handle, Handle);
typedef int amd_comgr_create_action_info(Handle *);
typedef int amd_comgr_action_info_set_language(Handle, int);
typedef int amd_comgr_action_info_set_isa_name(Handle, const char *);
typedef int amd_comgr_action_info_set_option_list(Handle, const char **, size_t);
typedef int amd_comgr_do_action(int, Handle, Handle, Handle);
typedef int amd_comgr_action_data_count(Handle, int, size_t *);

enum { DATA_KIND_SOURCE = 1, DATA_KIND_EXECUTABLE = 8, LANGUAGE_OPENCL_1_2 = 1 };

// Version 3 numbers the actions anew.
static const struct {
    const char *name;
    int in_version_2, in_version_3;
    enum { NONE, GIVEN, OPTIMISE } options;
} ACTIONS[] = {
    {"ADD_PRECOMPILED_HEADERS", 1, 1, NONE},
    {"COMPILE_SOURCE_WITH_DEVICE_LIBS_TO_BC", 15, 12, GIVEN},
    {"LINK_BC_TO_BC", 4, 3, NONE},
    // The bitcode is optimised, and the code generator crashes on some of it at -O0.
    {"CODEGEN_BC_TO_RELOCATABLE", 6, 4, OPTIMISE},
    {"LINK_RELOCATABLE_TO_EXECUTABLE", 9, 7, NONE},
};

static void require(int error, const char *what) {
    if (error) {
        printf("error: %s fails with %d\n", what, error);
        exit(FAILED);
    }
}
#define MUST(name, ...) require(CALL(name, __VA_ARGS__), #name)

static Handle set_of(Contents source) {
    Handle data, set;
    MUST(amd_comgr_create_data, DATA_KIND_SOURCE, &data);
    MUST(amd_comgr_set_data, data, source.size, source.bytes);
    MUST(amd_comgr_set_data_name, data, "k.cl");
    MUST(amd_comgr_create_data_set, &set);
    MUST(amd_comgr_data_set_add, set, data);
    return set;
}

int main(int count, char **arguments) {
    setenv("AMD_COMGR_REDIRECT_LOGS", "stdout", 1);
    setenv("AMD_COMGR_CACHE", "0", 1);
    Job job = start_job(count, arguments, "macros.cl");
    size_t major, minor, executables = 0;
    char isa[128];
    Handle settings, input = set_of(job.source), output;
    snprintf(isa, sizeof isa, "amdgcn-amd-amdhsa--%s", job.gpu);
    CALL(amd_comgr_get_version, &major, &minor);
    MUST(amd_comgr_create_action_info, &settings);
    MUST(amd_comgr_action_info_set_language, settings, LANGUAGE_OPENCL_1_2);
    MUST(amd_comgr_action_info_set_isa_name, settings, isa);

    for (size_t i = 0; i < COUNT(ACTIONS); i++, input = output) {
        int action = major == 2 ? ACTIONS[i].in_version_2 : ACTIONS[i].in_version_3;
        const char *optimise[] = {"-O3"};
        if (ACTIONS[i].options == GIVEN)
            MUST(amd_comgr_action_info_set_option_list, settings, job.options, job.option_count);
        else
            MUST(amd_comgr_action_info_set_option_list, settings, optimise, (size_t)(ACTIONS[i].options == OPTIMISE));
        MUST(amd_comgr_create_data_set, &output);
        require(CALL(amd_comgr_do_action, action, settings, input, output), ACTIONS[i].name);
    }
    MUST(amd_comgr_action_data_count, input, DATA_KIND_EXECUTABLE, &executables);
    if (!executables)
        printf("error: comgr gives no code for %s\n", job.gpu);
    return executables ? PASSED : FAILED;
}
