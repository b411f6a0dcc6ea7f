// `kernel void k(global float *p) { *p = 42; }` in SPIR-V.
#pragma once
#include <stdint.h>

enum {
    OpMemoryModel = 14, OpEntryPoint = 15, OpCapability = 17, OpTypeVoid = 19, OpTypeFloat = 22, OpTypePointer = 32,
    OpTypeFunction = 33, OpConstant = 43, OpFunction = 54, OpFunctionParameter = 55, OpFunctionEnd = 56,
    OpStore = 62, OpLabel = 248, OpReturn = 253,
};
enum { SPIRV_MAGIC = 0x07230203, VERSION_1_0 = 0x10000, FLOAT_42 = 0x42280000 };
enum { Physical32 = 1, Physical64 = 2, OpenCLMemory = 2, CrossWorkgroup = 5 };
enum { AddressesCapability = 4, KernelCapability = 6, KernelModel = 6 };
enum { ID_K = 1, ID_VOID, ID_FLOAT, ID_POINTER, ID_SIGNATURE, ID_42, ID_P, ID_ENTRY, ID_BOUND };

#define OP(code, operands) ((operands + 1) << 16 | code)

// The index of the word that depends on the device.
enum { ADDRESSING_MODEL = 10 };

static uint32_t SPIRV[] = {
    SPIRV_MAGIC, VERSION_1_0, 0, ID_BOUND, 0,
    OP(OpCapability, 1), AddressesCapability,
    OP(OpCapability, 1), KernelCapability,
    OP(OpMemoryModel, 2), Physical64, OpenCLMemory,
    OP(OpEntryPoint, 3), KernelModel, ID_K, 'k',
    OP(OpTypeVoid, 1), ID_VOID,
    OP(OpTypeFloat, 2), ID_FLOAT, 32,
    OP(OpTypePointer, 3), ID_POINTER, CrossWorkgroup, ID_FLOAT,
    OP(OpTypeFunction, 3), ID_SIGNATURE, ID_VOID, ID_POINTER,
    OP(OpConstant, 3), ID_FLOAT, ID_42, FLOAT_42,
    OP(OpFunction, 4), ID_VOID, ID_K, 0, ID_SIGNATURE,
    OP(OpFunctionParameter, 2), ID_POINTER, ID_P,
    OP(OpLabel, 1), ID_ENTRY,
    OP(OpStore, 2), ID_P, ID_42,
    OP(OpReturn, 0),
    OP(OpFunctionEnd, 0),
};
