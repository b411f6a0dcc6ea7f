// What the probes in C share: their exit statuses, and reading a whole file.
#pragma once
#include <stdio.h>
#include <stdlib.h>

enum { PASSED = 0, FAILED = 1, DOES_NOT_APPLY = 77 };

#define COUNT(array) (sizeof(array) / sizeof *(array))

typedef struct {
    char *bytes; // A NUL follows them.
    size_t size;
} Contents;

static inline Contents read_stream(FILE *stream) {
    enum { STEP = 1 << 16 };
    Contents contents = {NULL, 0};
    size_t got;
    do {
        if (!(contents.bytes = realloc(contents.bytes, contents.size + STEP + 1)))
            abort();
        contents.size += got = fread(contents.bytes + contents.size, 1, STEP, stream);
    } while (got);
    contents.bytes[contents.size] = 0;
    return contents;
}

static inline Contents read_file(const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file) {
        perror(path);
        exit(FAILED);
    }
    Contents contents = read_stream(file);
    fclose(file);
    return contents;
}
