#include "dtype.h"

#include "base/names.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

static const struct {
    const char *name, *numpy_name;
    int bytes;
    const char *precision_name; /* in NumPy, and for reals also in MATLAB */
} SCALARS[] = {
    [PENCIL_I8] = {"i8", "int8", 1, NULL},
    [PENCIL_I16] = {"i16", "int16", 2, NULL},
    [PENCIL_I32] = {"i32", "int32", 4, NULL},
    [PENCIL_I64] = {"i64", "int64", 8, NULL},
    [PENCIL_U8] = {"u8", "uint8", 1, NULL},
    [PENCIL_U16] = {"u16", "uint16", 2, NULL},
    [PENCIL_U32] = {"u32", "uint32", 4, NULL},
    [PENCIL_U64] = {"u64", "uint64", 8, NULL},
    [PENCIL_F16] = {"f16", "float16", 2, "half"},
    [PENCIL_F32] = {"f32", "float32", 4, "single"},
    [PENCIL_F64] = {"f64", "float64", 8, "double"},
    [PENCIL_C64] = {"c64", "complex64", 8, "csingle"},
    [PENCIL_C128] = {"c128", "complex128", 16, "cdouble"},
};

static const int LANES[] = {1, 2, 3, 4, 8, 16};
enum { LANE_CHOICES = 6, REAL_DTYPES = PENCIL_C64 * LANE_CHOICES };

int scalar_bytes(pencil_scalar scalar) {
    return SCALARS[scalar].bytes;
}

char scalar_kind(pencil_scalar scalar) {
    return SCALARS[scalar].name[0];
}

pencil_dtype dtype_at(int index) {
    if (index >= REAL_DTYPES)
        return (pencil_dtype){(pencil_scalar)(PENCIL_C64 + index - REAL_DTYPES), 1};
    return (pencil_dtype){(pencil_scalar)(index / LANE_CHOICES), LANES[index % LANE_CHOICES]};
}

bool dtype_equal(pencil_dtype a, pencil_dtype b) {
    return a.scalar == b.scalar && a.lanes == b.lanes;
}

bool dtype_is_valid(pencil_dtype dtype) {
    if (dtype.scalar == PENCIL_C64 || dtype.scalar == PENCIL_C128)
        return dtype.lanes == 1;
    for (int i = 0; i < LANE_CHOICES; i++)
        if (dtype.lanes == LANES[i])
            return (unsigned)dtype.scalar < PENCIL_C64;
    return false;
}

int dtype_bytes(pencil_dtype dtype) {
    return scalar_bytes(dtype.scalar) * dtype.lanes;
}

DtypeName dtype_name(pencil_dtype dtype) {
    DtypeName name;
    if (dtype.lanes == 1)
        snprintf(name.text, sizeof name.text, "%s", SCALARS[dtype.scalar].name);
    else
        snprintf(name.text, sizeof name.text, "%.3sx%u", SCALARS[dtype.scalar].name,
                 (unsigned char)dtype.lanes);
    return name;
}

/* The lanes that `text` gives after `scalar_name`, or 0 if it spells something else. */
static int lanes_after(const char *text, const char *scalar_name) {
    static const char *const SUFFIXES[LANE_CHOICES] = {"1", "2", "3", "4", "8", "16"};
    if (!scalar_name || strncasecmp(text, scalar_name, strlen(scalar_name)) != 0)
        return 0;
    size_t length = strlen(scalar_name);
    if (text[length] == '\0')
        return 1;
    for (int i = 1; i < LANE_CHOICES; i++)
        if (strchr("xX_", text[length]) && strcmp(text + length + 1, SUFFIXES[i]) == 0)
            return LANES[i];
    return 0;
}

static bool parse_name(const char *text, pencil_dtype *dtype) {
    for (pencil_scalar scalar = PENCIL_I8; scalar <= PENCIL_C128; scalar++) {
        pencil_dtype parsed = {scalar, lanes_after(text, SCALARS[scalar].name)};
        if (parsed.lanes == 0)
            parsed.lanes = lanes_after(text, SCALARS[scalar].numpy_name);
        if (parsed.lanes == 0)
            parsed.lanes = lanes_after(text, SCALARS[scalar].precision_name);
        if (dtype_is_valid(parsed)) {
            *dtype = parsed;
            return true;
        }
    }
    return false;
}

/* Letter case matters here: NumPy's "<U8" is text. */
static bool parse_numpy_code(const char *text, pencil_dtype *dtype) {
    const char *unmarked = text + (text[0] && strchr("<=|", text[0]));
    for (pencil_scalar scalar = PENCIL_I8; scalar <= PENCIL_C128; scalar++) {
        char code[16];
        snprintf(code, sizeof code, "%c%d", scalar_kind(scalar), scalar_bytes(scalar));
        if (strcmp(unmarked, code) == 0) {
            *dtype = (pencil_dtype){scalar, 1};
            return true;
        }
    }
    return false;
}

bool dtype_parse(const char *text, pencil_dtype *dtype) {
    return parse_name(text, dtype) || parse_numpy_code(text, dtype);
}

const char *dtype_advice(const char *text) {
    static const struct {
        const char *names[4], *advice;
    } REFUSED[] = {
        {{"float", "real"}, "f32 or f64, since languages differ on its size"},
        {{"complex"}, "c64 or c128, since languages differ on its size"},
        {{"int", "long", "integer"}, "i32 or i64, since languages differ on its size"},
        {{"uint", "ulong"}, "u32 or u64, since languages differ on its size"},
        {{"bool", "logical", "|b1"}, "u8, which holds true and false as 1 and 0"},
    };
    for (size_t i = 0; i < sizeof REFUSED / sizeof *REFUSED; i++)
        if (name_index(REFUSED[i].names, text) >= 0)
            return REFUSED[i].advice;
    /* Dropping the mark would load a big-endian file as noise. */
    if (text[0] == '>')
        return "it with '<', since fields are little-endian; load and save take byte_order \"big\"";
    return NULL;
}

pencil_dtype dtype_as_lanes(pencil_dtype dtype) {
    if (scalar_kind(dtype.scalar) != 'c')
        return dtype;
    return (pencil_dtype){dtype.scalar == PENCIL_C64 ? PENCIL_F32 : PENCIL_F64, 2};
}

pencil_dtype dtype_reduced(pencil_dtype dtype, pencil_reduce_op op) {
    char kind = scalar_kind(dtype.scalar);
    if (kind == 'c')
        dtype.scalar = PENCIL_C128;
    else if (kind == 'f' || op == PENCIL_MEAN || op == PENCIL_NORM2)
        dtype.scalar = PENCIL_F64;
    else
        dtype.scalar = kind == 'u' || op == PENCIL_ABSMAX ? PENCIL_U64 : PENCIL_I64;
    return dtype;
}

#define SWAP_WORDS(bits)                                                                           \
    for (char *at = bytes; at < bytes + length; at += (bits) / 8) {                                \
        uint##bits##_t word;                                                                       \
        memcpy(&word, at, sizeof word);                                                            \
        word = __builtin_bswap##bits(word);                                                        \
        memcpy(at, &word, sizeof word);                                                            \
    }

void dtype_swap_bytes(pencil_dtype dtype, char *bytes, int64_t length) {
    int width = scalar_bytes(dtype_as_lanes(dtype).scalar);
    if (width == 2) {
        SWAP_WORDS(16)
    } else if (width == 4) {
        SWAP_WORDS(32)
    } else if (width == 8) {
        SWAP_WORDS(64)
    }
}
