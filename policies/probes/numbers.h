// The numbers of builtins.txt, as values of OpenCL's types in memory.
#pragma once
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "probe.h"

typedef struct {
    const char *name;
    enum { SIGNED, UNSIGNED, REAL } kind;
    int bytes;
    int precision, least_exponent; // Of a real, as FLT_MANT_DIG and FLT_MIN_EXP.
} Type;

static const Type TYPES[] = {
    {"char", SIGNED, 1, 0, 0},  {"uchar", UNSIGNED, 1, 0, 0},
    {"short", SIGNED, 2, 0, 0}, {"ushort", UNSIGNED, 2, 0, 0},
    {"int", SIGNED, 4, 0, 0},   {"uint", UNSIGNED, 4, 0, 0},
    {"long", SIGNED, 8, 0, 0},  {"ulong", UNSIGNED, 8, 0, 0},
    {"half", REAL, 2, 11, -13}, {"float", REAL, 4, 24, -125}, {"double", REAL, 8, 53, -1021},
};

// Its type says which of the two it is. A signed integer is extended to 64 bits.
typedef struct {
    uint64_t integer;
    double real;
} Number;

typedef union {
    uint8_t u8;
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
    float f32;
    double f64;
} Cell;

static const Type *type_named(const char *name) {
    for (size_t i = 0; i < COUNT(TYPES); i++)
        if (!strcmp(TYPES[i].name, name))
            return &TYPES[i];
    fprintf(stderr, "error: builtins.txt has the unknown type %s\n", name);
    exit(FAILED);
}

static uint64_t greatest(const Type *type) { return UINT64_MAX >> (64 - 8 * type->bytes + (type->kind == SIGNED)); }

static int64_t least(const Type *type) { return type->kind == SIGNED ? (int64_t)~greatest(type) : 0; }

static uint64_t wrapped(const Type *type, uint64_t integer) {
    uint64_t mask = UINT64_MAX >> (64 - 8 * type->bytes);
    return ((integer - least(type)) & mask) + least(type);
}

static double ulp(const Type *type, double real) {
    int exponent = type->least_exponent;
    if (real != 0)
        frexp(real, &exponent);
    return ldexp(1, (exponent > type->least_exponent ? exponent : type->least_exponent) - type->precision);
}

static int holds_exactly(const Type *type, double real) {
    return !isfinite(real) || (fmod(real, ulp(type, real)) == 0 && logb(real) <= 2 - type->least_exponent);
}

// Gives 0 for a text that is no value of the type.
static int parse_integer(const Type *type, const char *text, uint64_t *integer) {
    char *rest;
    if (!strncmp(text, "sat(", 4)) {
        double real = strtod(text + 4, NULL);
        *integer = real >= (double)greatest(type) ? greatest(type) : (uint64_t)(int64_t)fmax(real, least(type));
        return 1;
    }
    if (!strncmp(text, "wrap(", 5)) {
        *integer = wrapped(type, strtoll(text + 5, NULL, 0));
        return 1;
    }
    const struct {
        const char *name;
        uint64_t value;
    } limits[] = {{"max/2", greatest(type) / 2}, {"max", greatest(type)}, {"min", least(type)},
                  {"bits", 8 * type->bytes}};
    for (size_t i = 0; i < COUNT(limits); i++)
        if (!strncmp(text, limits[i].name, strlen(limits[i].name))) {
            *integer = limits[i].value + strtoll(text + strlen(limits[i].name), NULL, 10);
            return 1;
        }
    int64_t literal = strtoll(text, &rest, 0);
    *integer = literal;
    return !*rest && (literal < 0 ? literal >= least(type) : *integer <= greatest(type));
}

static int parse_number(const Type *type, const char *text, Number *number) {
    char *rest;
    if (type->kind != REAL)
        return parse_integer(type, text, &number->integer);
    number->real = strtod(text, &rest);
    return !*rest;
}

enum { HALF_SIGN = 0x8000, HALF_INFINITY = 0x7c00, HALF_NAN = 0x7e00, HALF_STEPS = 1024 };

static uint16_t half_bits(double real) {
    uint16_t sign = signbit(real) ? HALF_SIGN : 0;
    if (!isfinite(real))
        return sign | (isnan(real) ? HALF_NAN : HALF_INFINITY);
    double step = ulp(type_named("half"), real);
    return sign | ((ilogb(step) + 24) * HALF_STEPS + (int)(fabs(real) / step));
}

static double half_value(uint16_t bits) {
    int magnitude = bits & ~HALF_SIGN, exponent = magnitude / HALF_STEPS, fraction = magnitude % HALF_STEPS;
    double real = exponent ? ldexp(HALF_STEPS + fraction, exponent - 25) : ldexp(fraction, -24);
    if (magnitude >= HALF_INFINITY)
        real = fraction ? NAN : INFINITY;
    return bits & HALF_SIGN ? -real : real;
}

static void store_number(const Type *type, Number number, void *place) {
    Cell cell;
    int is_real = type->kind == REAL;
    switch (type->bytes) {
    case 1: cell.u8 = number.integer; break;
    case 2: cell.u16 = is_real ? half_bits(number.real) : number.integer; break;
    case 4: cell = is_real ? (Cell){.f32 = number.real} : (Cell){.u32 = number.integer}; break;
    default: cell = is_real ? (Cell){.f64 = number.real} : (Cell){.u64 = number.integer};
    }
    memcpy(place, &cell, type->bytes);
}

static Number load_number(const Type *type, const void *place) {
    Cell cell = {.u64 = 0};
    memcpy(&cell, place, type->bytes);
    switch (type->bytes) {
    case 1: return (Number){wrapped(type, cell.u8), 0};
    case 2: return (Number){wrapped(type, cell.u16), half_value(cell.u16)};
    case 4: return (Number){wrapped(type, cell.u32), cell.f32};
    default: return (Number){cell.u64, cell.f64};
    }
}

static int agrees(const Type *type, Number got, Number expected, int ulps) {
    if (type->kind != REAL)
        return got.integer == expected.integer;
    if (!isfinite(expected.real))
        return isnan(expected.real) ? isnan(got.real) : got.real == expected.real;
    // An inexact value was rounded once more on its way into the table.
    return fabs(got.real - expected.real) <= (ulps ? ulps + 1 : 0) * ulp(type, expected.real);
}

static void print_number(const Type *type, Number number) {
    if (type->kind == REAL)
        printf("%.*g", type->bytes == 8 ? 17 : 9, number.real);
    else
        printf(type->kind == SIGNED ? "%" PRId64 : "%" PRIu64, number.integer);
}
