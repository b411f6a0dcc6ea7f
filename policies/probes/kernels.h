// Runs the kernels of the source that builtins.awk writes, once for each case of their checks.
#pragma once
#include <unistd.h>

#include "checks.h"
#include "images.h"

enum { MOST_CHECKS = 256, SCRATCH_BYTES = 1 << 16 };

typedef struct {
    char kind[8]; // As in the name of its macro in builtins.cl.
    Object object, slots, images[2][SHAPES];
    Check checks[MOST_CHECKS];
    int check_count;
} Kernel;

static int is_kind(const Kernel *kernel, const char *kind) { return !strcmp(kernel->kind, kind); }

static void set_argument(const Kernel *kernel, int index, Object memory) {
    MUST(clSetKernelArg, kernel->object, index, sizeof memory, &memory);
}

static void launch_one_item(Object kernel) {
    const size_t one = 1;
    MUST(clEnqueueNDRangeKernel, queue, kernel, 1, NULL, &one, &one, 0, NULL, NULL);
    MUST(clFinish, queue);
}

static void launch_groups(Object kernel) {
    const size_t offset[] = {10, 20, 30}, global[] = {8, 12, 6}, local[] = {4, 3, 2};
    MUST(clEnqueueNDRangeKernel, queue, kernel, 3, offset, global, local, 0, NULL, NULL);
}

// A kernel cannot read an image that it writes. So the second launch reads what the first has written.
static void launch_with_images(const Kernel *kernel) {
    for (int turn = 0; turn < 2; turn++) {
        for (int shape = 0; shape < SHAPES; shape++) {
            set_argument(kernel, 2 + shape, kernel->images[turn][shape]);
            // Writing to the last, which is 3D, is an extension.
            if (shape < SHAPES - 1)
                set_argument(kernel, 2 + SHAPES + shape, kernel->images[!turn][shape]);
        }
        launch_one_item(kernel->object);
    }
}

// Gives what the kernel prints.
static char *launch_printing(Object kernel) {
    FILE *capture = fopen("printed", "w");
    int original = dup(STDOUT_FILENO);
    if (!capture) {
        perror("printed");
        exit(FAILED);
    }
    dup2(fileno(capture), STDOUT_FILENO);
    launch_one_item(kernel);
    fflush(stdout);
    dup2(original, STDOUT_FILENO);
    close(original);
    fclose(capture);
    return read_file("printed").bytes;
}

// Gives what the kernel prints, or NULL if its results are in the slots.
static char *launch(const Kernel *kernel, Slot *slots) {
    size_t size = kernel->check_count * sizeof *slots;
    MUST(clEnqueueWriteBuffer, queue, kernel->slots, CL_TRUE, 0, size, slots, 0, NULL, NULL);
    if (is_kind(kernel, "PRINT"))
        return launch_printing(kernel->object);
    if (is_kind(kernel, "IMAGE"))
        launch_with_images(kernel);
    else if (is_kind(kernel, "GROUP"))
        launch_groups(kernel->object);
    else
        launch_one_item(kernel->object);
    MUST(clEnqueueReadBuffer, queue, kernel->slots, CL_TRUE, 0, size, slots, 0, NULL, NULL);
    return NULL;
}

// Gives the number of checks that fail.
static int run_kernel(Kernel *kernel) {
    static Slot slots[MOST_CHECKS];
    char has_failed[MOST_CHECKS] = {0};
    int rounds = 0, failures = 0;
    kernel->slots = MAKE(clCreateBuffer, context, CL_MEM_READ_WRITE, sizeof slots, NULL);
    set_argument(kernel, 0, kernel->slots);
    set_argument(kernel, 1, MAKE(clCreateBuffer, context, CL_MEM_READ_WRITE, SCRATCH_BYTES, NULL));
    for (int set = 0; set < 2 && is_kind(kernel, "IMAGE"); set++)
        make_images(kernel->checks->type, kernel->images[set]);
    for (int i = 0; i < kernel->check_count; i++)
        if (kernel->checks[i].case_count > rounds)
            rounds = kernel->checks[i].case_count;

    for (int round = 0; round < rounds; round++) {
        for (int i = 0; i < kernel->check_count; i++)
            fill_slot(&kernel->checks[i], round, &slots[i]);
        char *printed = launch(kernel, slots);
        for (int i = 0; i < kernel->check_count; i++) {
            const Check *check = &kernel->checks[i];
            if (has_failed[i])
                continue;
            has_failed[i] = printed ? !has_printed(check, round, printed) : !has_right_result(check, round, &slots[i]);
            failures += has_failed[i];
        }
        free(printed);
    }
    return failures;
}

// Takes the source apart. Gives the number of checks that fail.
static int run_kernels(Object program, char *source) {
    static Kernel kernel;
    int failures = 0;
    for (char *line, kind[8], name[32]; (line = strsep(&source, "\n"));) {
        if (sscanf(line, "%7[A-Z]_KERNEL(%31[^)]", kind, name) == 2) {
            strcpy(kernel.kind, kind);
            kernel.object = MAKE(clCreateKernel, program, name);
            kernel.check_count = 0;
        } else if (!strncmp(line, "    CHECK(", strlen("    CHECK(")) && kernel.check_count < MOST_CHECKS) {
            parse_check(line, &kernel.checks[kernel.check_count++], is_kind(&kernel, "GROUP"),
                        is_kind(&kernel, "PRINT"));
        } else if (!strcmp(line, "END_KERNEL")) {
            failures += run_kernel(&kernel);
        }
    }
    return failures;
}
