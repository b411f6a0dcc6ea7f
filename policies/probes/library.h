// For the programs that compile a file with a library. Their usage is: PROGRAM LIBRARY [FILE OPTION...]
#pragma once
#include <dlfcn.h>
#include <libgen.h>
#include <string.h>

#include "probe.h"

typedef struct {
    const char *gpu;
    Contents source;
    const char **options; // The include path, and then the caller's. There is room for one more.
    int option_count;
} Job;

static void *library;

static void *library_function(const char *name) {
    void *function = library ? dlsym(library, name) : NULL;
    if (!function) {
        printf("error: %s\n", dlerror());
        exit(FAILED);
    }
    return function;
}

// Calls a function that a typedef of its name describes.
#define CALL(name, ...) ((name *)library_function(#name))(__VA_ARGS__)

static Job start_job(int count, char **arguments, const char *default_file) {
    static char include[4200];
    if (count < 2) {
        printf("usage: GPU=NAME %s LIBRARY [FILE OPTION...]\n", arguments[0]);
        exit(FAILED);
    }
    setvbuf(stdout, NULL, _IONBF, 0);
    const char *file = count > 2 ? arguments[2] : default_file;
    Job job = {getenv("GPU") ? getenv("GPU") : "gfx90a", read_file(file), calloc(count + 1, sizeof(char *)), 0};
    snprintf(include, sizeof include, "-I%s", dirname(realpath(file, NULL)));
    job.options[job.option_count++] = include;
    for (int i = 3; i < count; i++)
        job.options[job.option_count++] = arguments[i];
    library = dlopen(arguments[1], RTLD_LAZY);
    return job;
}
