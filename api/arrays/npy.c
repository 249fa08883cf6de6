#include "npy.h"

#include "base/failure.h"
#include "base/integers.h"
#include "elements/dtype.h"

#include <ctype.h>
#include <string.h>

enum { MAGIC_BYTES = 6, SHORT_PREFIX = 10, LONG_PREFIX = 12, WORD_BYTES = 32 };

/* The part of the header's Python dictionary that is still to be read. */
typedef struct {
    const char *at, *end;
} Cursor;

static bool take(Cursor *cursor, const char *token) {
    while (cursor->at < cursor->end && isspace((unsigned char)*cursor->at))
        cursor->at++;
    size_t length = strlen(token);
    if ((size_t)(cursor->end - cursor->at) < length || memcmp(cursor->at, token, length) != 0)
        return false;
    cursor->at += length;
    return true;
}

static bool take_string(Cursor *cursor, char word[WORD_BYTES]) {
    if (!take(cursor, "'") && !take(cursor, "\""))
        return false;
    const char *closing = memchr(cursor->at, cursor->at[-1], (size_t)(cursor->end - cursor->at));
    if (!closing)
        return false;
    size_t length = (size_t)min64(closing - cursor->at, WORD_BYTES - 1);
    memcpy(word, cursor->at, length);
    word[length] = '\0';
    cursor->at = closing + 1;
    return true;
}

static bool take_size(Cursor *cursor, int64_t *size) {
    take(cursor, "");
    const char *first = cursor->at;
    for (*size = 0; cursor->at < cursor->end && isdigit((unsigned char)*cursor->at); cursor->at++)
        if (__builtin_mul_overflow(*size, 10, size) ||
            __builtin_add_overflow(*size, *cursor->at - '0', size))
            return false;
    bool has_digits = cursor->at > first;
    take(cursor, "L"); /* Python 2's long integers */
    return has_digits;
}

static pencil_status refuse_header(const char *what) {
    return FAIL_AS(PENCIL_INVALID_NPY, "",
                   "the .npy header has no readable %s; write it with numpy.save", what);
}

static pencil_status parse_shape(Cursor *cursor, ArrayHeader *header) {
    if (!take(cursor, "("))
        return refuse_header("shape");
    int dimensions = 0;
    for (bool more = true; !take(cursor, ")"); dimensions++) {
        int64_t size;
        if (!more || !take_size(cursor, &size))
            return refuse_header("shape");
        if (dimensions < MAX_ARRAY_DIMENSIONS)
            header->shape[dimensions] = size;
        more = take(cursor, ",");
    }
    if (dimensions < 1 || dimensions > MAX_ARRAY_DIMENSIONS)
        return FAIL_AS(PENCIL_ARRAY_MISMATCH, "shape",
                       "the array has %d dimensions; give 1 to 3, or 4 with a vector's lanes",
                       dimensions);
    header->dimensions = dimensions;
    return PENCIL_OK;
}

static Phrase type_code(pencil_scalar scalar) {
    return phrase_of("%c%d", scalar_kind(scalar), scalar_bytes(scalar));
}

static pencil_status parse_descr(Cursor *cursor, ArrayHeader *header) {
    char descr[WORD_BYTES] = "structured";
    if (!take(cursor, "[") && !take_string(cursor, descr))
        return refuse_header("descr");
    const char *code = descr + (descr[0] && strchr("<>|=", descr[0]));
    header->big_endian = descr[0] == '>';
    if (strcmp(code, "b1") == 0)
        code = "u1";
    for (header->scalar = PENCIL_I8; header->scalar <= PENCIL_C128; header->scalar++)
        if (strcmp(code, type_code(header->scalar).text) == 0)
            return PENCIL_OK;
    return FAIL_AS(PENCIL_ARRAY_MISMATCH, "dtype",
                   "the array's type is '%s'; convert it with astype() to integers, float16, "
                   "float32, float64, complex64 or complex128",
                   descr);
}

static pencil_status parse_order(Cursor *cursor, ArrayHeader *header) {
    header->fortran_order = take(cursor, "True");
    return header->fortran_order || take(cursor, "False") ? PENCIL_OK
                                                          : refuse_header("fortran_order");
}

static pencil_status parse_dictionary(Cursor *cursor, ArrayHeader *header) {
    static const char *const KEYS[] = {"descr", "fortran_order", "shape"};
    static pencil_status (*const PARSERS[])(Cursor *, ArrayHeader *) = {parse_descr, parse_order,
                                                                        parse_shape};
    bool seen[COUNT_OF(KEYS)] = {false}, more = take(cursor, "{");
    while (!take(cursor, "}")) {
        char key[WORD_BYTES];
        if (!more || !take_string(cursor, key) || !take(cursor, ":"))
            return refuse_header("dictionary");
        int entry = 0;
        while (entry < COUNT_OF(KEYS) && strcmp(key, KEYS[entry]) != 0)
            entry++;
        if (entry == COUNT_OF(KEYS) || seen[entry])
            return refuse_header("dictionary");
        TRY(PARSERS[entry](cursor, header));
        seen[entry] = true;
        more = take(cursor, ",");
    }
    for (int entry = 0; entry < COUNT_OF(KEYS); entry++)
        if (!seen[entry])
            return refuse_header(KEYS[entry]);
    return PENCIL_OK;
}

static pencil_status refuse_magic(const char *bytes, size_t length) {
    static const struct {
        const char *magic, *what;
    } OTHERS[] = {
        {"PK", "a zip archive, such as .npz; send one array written by numpy.save"},
        {"\x1f\x8b", "compressed with gzip; unpack it first"},
        {"\x28\xb5\x2f\xfd", "compressed with zstd; unpack it first"},
        {"\xfd"
         "7zXZ",
         "compressed with xz; unpack it first"},
        {"BZh", "compressed with bzip2; unpack it first"},
        {"\x89HDF", "an HDF5 or NetCDF-4 file; put it under --data-dir, and load it as hdf5"}};
    for (int i = 0; i < COUNT_OF(OTHERS); i++)
        if (length >= strlen(OTHERS[i].magic) &&
            memcmp(bytes, OTHERS[i].magic, strlen(OTHERS[i].magic)) == 0)
            return FAIL_AS(PENCIL_INVALID_NPY, "", "this is %s", OTHERS[i].what);
    return FAIL_AS(
        PENCIL_INVALID_NPY, "",
        "the data does not begin as a .npy file does; use a file from numpy.save (upload "
        "it with curl -T), or give the format raw for bare elements");
}

pencil_status npy_parse(const char *bytes, size_t length, NpyHeader *header) {
    *header = (NpyHeader){.bytes = LONG_PREFIX};
    if (length > 0 && memcmp(bytes, NPY_MAGIC, (size_t)min64((int64_t)length, MAGIC_BYTES)) != 0)
        return refuse_magic(bytes, length);
    if (length < LONG_PREFIX)
        return PENCIL_OK;
    int version = (unsigned char)bytes[MAGIC_BYTES];
    if (version < 1 || version > 3)
        return FAIL_AS(PENCIL_INVALID_NPY, "",
                       "this .npy file is of version %d; 1 to 3 can be read", version);
    size_t prefix = version == 1 ? SHORT_PREFIX : LONG_PREFIX, dictionary = 0;
    memcpy(&dictionary, bytes + MAGIC_BYTES + 2, prefix - MAGIC_BYTES - 2);
    header->bytes = prefix + dictionary;
    if (header->bytes > NPY_MAX_HEADER_BYTES)
        return FAIL_AS(PENCIL_INVALID_NPY, "",
                       "the .npy header claims %zu bytes; at most %d can be read", header->bytes,
                       NPY_MAX_HEADER_BYTES);
    if (length < header->bytes)
        return PENCIL_OK;
    return parse_dictionary(&(Cursor){bytes + prefix, bytes + header->bytes}, &header->array);
}

static void format(char byte_order, pencil_scalar scalar, bool fortran_order, Phrase shape,
                   char bytes[NPY_WRITTEN_BYTES]) {
    static const char PREFIX[SHORT_PREFIX] = {
        '\x93', 'N', 'U', 'M', 'P', 'Y', 1, 0, NPY_WRITTEN_BYTES - SHORT_PREFIX};
    Phrase dictionary =
        phrase_of("{'descr': '%c%s', 'fortran_order': %s, 'shape': %s, }%*s",
                  scalar_bytes(scalar) == 1 ? '|' : byte_order, type_code(scalar).text,
                  fortran_order ? "True" : "False", shape.text, NPY_WRITTEN_BYTES, "");
    memcpy(bytes, PREFIX, SHORT_PREFIX);
    memcpy(bytes + SHORT_PREFIX, dictionary.text, NPY_WRITTEN_BYTES - SHORT_PREFIX);
    bytes[NPY_WRITTEN_BYTES - 1] = '\n';
}

void npy_format(const ArrayHeader *header, char bytes[NPY_WRITTEN_BYTES]) {
    format(header->big_endian ? '>' : '<', header->scalar, header->fortran_order,
           phrase_shape(header->dimensions, header->shape), bytes);
}

void npy_format_shape(pencil_scalar scalar, bool fortran_order, int dimensions,
                      const int64_t shape[], char bytes[NPY_WRITTEN_BYTES]) {
    format('<', scalar, fortran_order, phrase_shape(dimensions, shape), bytes);
}
