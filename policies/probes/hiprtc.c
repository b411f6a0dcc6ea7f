// Compiles HIP for $GPU with hiprtc. The default file is hip.hip.
// usage: hiprtc LIBRARY [FILE OPTION...]
#include "library.h"

typedef void *Program;
typedef int hiprtcCreateProgram(Program *, const char *, const char *, int, const char **, const char **);
typedef int hiprtcCompileProgram(Program, int, const char **);
typedef int hiprtcGetProgramLogSize(Program, size_t *);
typedef int hiprtcGetProgramLog(Program, char *);
typedef int hiprtcGetCodeSize(Program, size_t *);

static void print_log(Program program) {
    size_t size = 0;
    if (!program || CALL(hiprtcGetProgramLogSize, program, &size) || !size)
        return;
    char *log = calloc(size + 1, 1);
    CALL(hiprtcGetProgramLog, program, log);
    puts(log);
}

int main(int count, char **arguments) {
    // Without this it dies in silence if it cannot load comgr.
    setenv("AMD_LOG_LEVEL", "1", 0);
    Job job = start_job(count, arguments, "hip.hip");
    char target[128];
    snprintf(target, sizeof target, "--offload-arch=%s", job.gpu);
    job.options[job.option_count++] = target;

    Program program = NULL;
    size_t size = 0;
    int error = CALL(hiprtcCreateProgram, &program, job.source.bytes, "k.hip", 0, NULL, NULL);
    if (!error)
        error = CALL(hiprtcCompileProgram, program, job.option_count, job.options);
    if (!error)
        error = CALL(hiprtcGetCodeSize, program, &size);
    if (!error && size)
        return PASSED;
    print_log(program);
    printf("error: hiprtc gives no code for %s, with the status %d\n", job.gpu, error);
    return FAILED;
}
