// Builds OpenCL C or SPIR-V down to the binary of the first device.
// usage: opencl-build FILE OPTION...
#include <libgen.h>
#include <unistd.h>

#include "device.h"

enum { SPIRV_MAGIC = 0x07230203 };

static int is_spirv(Contents file) {
    uint32_t magic = 0;
    memcpy(&magic, file.bytes, file.size < sizeof magic ? 0 : sizeof magic);
    return magic == SPIRV_MAGIC || __builtin_bswap32(magic) == SPIRV_MAGIC;
}

// Drivers split their options at spaces, so the file's directory is reached through a link.
static void link_directory(const char *file, const char *link) {
    unlink(link);
    if (symlink(dirname(realpath(file, NULL)), link)) {
        perror(link);
        exit(FAILED);
    }
}

int main(int count, char **arguments) {
    if (count < 2) {
        fprintf(stderr, "usage: opencl-build FILE OPTION...\n");
        return FAILED;
    }
    Contents file = read_file(arguments[1]);
    char *options;
    size_t size;
    FILE *words = open_memstream(&options, &size);
    if (!is_spirv(file)) {
        link_directory(arguments[1], "includes");
        fputs("-I includes", words);
    }
    for (int i = 2; i < count; i++)
        fprintf(words, " %s", arguments[i]);
    fclose(words);

    open_device();
    // A driver takes an empty text for a missing one.
    Object program = is_spirv(file) ? program_from_spirv(file.bytes, file.size)
                                    : program_from_source(file.size ? file.bytes : "\n");
    build(program, options);
    generate_code(program);
    return PASSED;
}
