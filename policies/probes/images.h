// The images that an IMAGE_KERNEL of builtins.cl takes.
#pragma once
#include "device.h"
#include "numbers.h"

enum { WIDTH = 8, HEIGHT = 4, DEPTH = 2, LAYERS = 3, CHANNELS = 4, SHAPES = 5 };

// In the order of the kernel's arguments.
static const ImageDescription DESCRIPTIONS[SHAPES] = {
    {.type = CL_MEM_OBJECT_IMAGE1D, .width = WIDTH},
    {.type = CL_MEM_OBJECT_IMAGE1D_ARRAY, .width = WIDTH, .array_size = LAYERS},
    {.type = CL_MEM_OBJECT_IMAGE2D, .width = WIDTH, .height = HEIGHT},
    {.type = CL_MEM_OBJECT_IMAGE2D_ARRAY, .width = WIDTH, .height = HEIGHT, .array_size = LAYERS},
    {.type = CL_MEM_OBJECT_IMAGE3D, .width = WIDTH, .height = HEIGHT, .depth = DEPTH},
};

static uint32_t channel_type(const Type *type) {
    if (type->bytes == 1)
        return CL_UNORM_INT8;
    return type->kind == REAL ? CL_FLOAT : type->kind == SIGNED ? CL_SIGNED_INT32 : CL_UNSIGNED_INT32;
}

// The digits of each value tell where it is: z, y, x and the channel.
static void make_images(const Type *type, Object images[SHAPES]) {
    char pixels[LAYERS * HEIGHT * WIDTH * CHANNELS * 4];
    ImageFormat format = {CL_RGBA, channel_type(type)};
    for (int i = 0; i < LAYERS * HEIGHT * WIDTH * CHANNELS; i++) {
        int pixel = i / CHANNELS, row = pixel / WIDTH;
        int value = row / HEIGHT * 1000 + row % HEIGHT * 100 + pixel % WIDTH * 10 + i % CHANNELS;
        store_number(type, (Number){value, value}, pixels + i * type->bytes);
    }
    for (int shape = 0; shape < SHAPES; shape++)
        images[shape] = MAKE(clCreateImage, context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, &format,
                             &DESCRIPTIONS[shape], pixels);
}
