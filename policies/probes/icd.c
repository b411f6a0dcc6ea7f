// Opens the library of each .icd file as the ICD loader does, and looks for its entry point.
// usage: icd FILE...
#include <dlfcn.h>
#include <string.h>

#include "probe.h"

static int is_driver(const char *path) {
    char *name = read_file(path).bytes;
    name[strcspn(name, "\n")] = 0;
    // For an empty name, dlopen would give this program.
    void *library = *name ? dlopen(name, RTLD_LAZY) : NULL;
    void *(*look_up)(const char *) = library ? dlsym(library, "clGetExtensionFunctionAddress") : NULL;
    if (!look_up) {
        printf("error: %s: %s\n", path, *name ? dlerror() : "it names no library");
        return 0;
    }
    // It is not called, since the answer depends on the machine's GPUs.
    if (!dlsym(library, "clIcdGetPlatformIDsKHR") && !look_up("clIcdGetPlatformIDsKHR")) {
        printf("error: %s: %s has no clIcdGetPlatformIDsKHR\n", path, name);
        return 0;
    }
    return 1;
}

int main(int count, char **files) {
    int status = count > 1 ? PASSED : FAILED;
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (int i = 1; i < count; i++)
        if (!is_driver(files[i]))
            status = FAILED;
    return status;
}
