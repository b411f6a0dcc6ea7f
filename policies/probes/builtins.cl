// What the rows of builtins.txt are written with. `sh builtins.sh` prints this, and then their kernels.
#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#endif
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#endif
#ifdef cl_khr_int64_extended_atomics
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#endif

kernel void nothing(global float *p) { *p = 42; }

// The inputs and the result of one check, as in checks.h. Each has room for the widest vector.
// Memory is declared as bytes, since rusticl crashes on a cast from a pointer to ulong16.
#define ROOM 128
typedef struct { char x[ROOM], y[ROOM], z[ROOM], result[ROOM]; } Slot;

// Runs the code with x, y and z. T is their scalar type, and V their own. Its last statement is the result.
#define CHECK(slot, type, lanes, result_type, ...) { \
    typedef type T; \
    typedef type##lanes V; \
    global Slot *s = slots + slot; \
    V x = *(global V *)s->x, y = *(global V *)s->y, z = *(global V *)s->z; \
    result_type##lanes result = ({ __VA_ARGS__; }); \
    if (is_alone || (*(global T *)s->x == id.x && *(global T *)s->y == id.y && *(global T *)s->z == id.z)) \
        *(global result_type##lanes *)s->result = result; \
}

#define KERNEL(name, ...) kernel void name(global Slot *slots, global char *global_memory, ##__VA_ARGS__) { \
    local char local_memory[16 * ROOM] __attribute__((aligned(ROOM))); \
    private char private_memory[2 * ROOM] __attribute__((aligned(ROOM)));
#define END_KERNEL }

// One work-item, which calls no builtin but those that are tried.
#define ALONE const bool is_alone = true; int3 id;
#define ITEM_KERNEL(name) KERNEL(name) ALONE
#define PRINT_KERNEL(name) KERNEL(name) ALONE
#define IMAGE_KERNEL(name) KERNEL(name, read_only image1d_t in1, read_only image1d_array_t in1s, \
    read_only image2d_t in2, read_only image2d_array_t in2s, read_only image3d_t in3, write_only image1d_t out1, \
    write_only image1d_array_t out1s, write_only image2d_t out2, write_only image2d_array_t out2s) ALONE

// 2 x 4 x 3 groups of 4 x 3 x 2 work-items, from the offset 10, 20, 30. `me` and `group` count from 0 to 23.
#define GROUP_KERNEL(name) KERNEL(name) \
    const bool is_alone = false; \
    int3 id = (int3)(get_global_id(0), get_global_id(1), get_global_id(2)), at = id - (int3)(10, 20, 30); \
    int me = at.x % 4 + at.y % 3 * 4 + at.z % 2 * 12, group = at.x / 4 + at.y / 3 * 2 + at.z / 2 * 8;

// Casts that call no builtin.
#define TO(type, x) ((type)(x))
#define TO2(type, x) __builtin_convertvector(x, type##2)
#define TO3(type, x) __builtin_convertvector(x, type##3)
#define TO4(type, x) __builtin_convertvector(x, type##4)
#define TO8(type, x) __builtin_convertvector(x, type##8)
#define TO16(type, x) __builtin_convertvector(x, type##16)

// One place in an address space: m points to scalars, v to a vector, and h to halves. There is room before it.
#define IN(space) \
    space T *m = (space T *)(space##_memory + ROOM); \
    space V *v = (space V *)m; \
    space half *h = (space half *)m
// That place as another type.
#define AT(space, type) ((space type *)(space##_memory + ROOM))
// Clears that place in global memory. `bits` points to the halves that are stored there.
#define HALVES(lanes) IN(global); global ushort##lanes *bits = AT(global, ushort##lanes); *bits = (ushort)0

// Calls an atomic function on m, which holds x. Gives 100 times what it returns, plus what it leaves.
#define ATOMIC(call) *m = x; T old = call; 100 * old + *m

// Calls a work-item function for each dimension. The result has two digits for each.
#define XYZ(function) function(0) * 10000 + function(1) * 100 + function(2)

// The group's own 48 elements in each address space.
#define TILE ((local V *)local_memory)
#define PART ((global V *)(global_memory + 16 * ROOM * group))
#define SYNC barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
// Element i of `from` becomes i + group, and each of `to` becomes 0.
#define FILL(from, to) SYNC; from[me] = (T)(me + group); from[me + 24] = (T)(me + 24 + group); \
    to[me] = to[me + 24] = (T)0; SYNC
#define WAIT(copy) event_t event = copy; wait_group_events(1, &event)
#define COPY(to, from, count) WAIT(async_work_group_copy(to, from, count, 0))
#define STRIDE(to, from, count, stride) WAIT(async_work_group_strided_copy(to, from, count, stride, 0))

// Samplers.
#define NEAREST (CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST)
#define BORDER (CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST)
#define LINEAR (CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR)
#define REPEAT (CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_NEAREST)
#define MIRROR (CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_MIRRORED_REPEAT | CLK_FILTER_NEAREST)
// Coordinates, from the lanes of x.
#define I1 TO(int, x.x)
#define I2 TO2(int, x.xy)
#define I4 TO4(int, x)
#define F1 TO(float, x.x)
#define F2 TO2(float, x.xy)
#define F4 TO4(float, x)
