#include "request/element.h"

#include "base/decimal.h"
#include "elements/dtype.h"
#include "elements/half.h"
#include "request/forms.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Narrow integers are the first bytes of wide ones. */
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "pencild needs a little-endian machine");

static double load_real(pencil_scalar scalar, const void *bytes) {
    union {
        uint16_t half;
        float single;
        double full;
    } stored;
    memcpy(&stored, bytes, (size_t)scalar_bytes(scalar));
    if (scalar == PENCIL_F16)
        return half_to_double(stored.half);
    return scalar == PENCIL_F32 ? stored.single : stored.full;
}

static void store_real(pencil_scalar scalar, double value, void *bytes) {
    if (scalar == PENCIL_F16)
        memcpy(bytes, &(uint16_t){half_from_double(value)}, 2);
    else if (scalar == PENCIL_F32)
        memcpy(bytes, &(float){(float)value}, 4);
    else
        memcpy(bytes, &value, 8);
}

bool real_value(const json_t *value, double *real) {
    static const char *const WORDS[] = {"nan", "inf", "-inf", NULL};
    static const double VALUES[] = {NAN, INFINITY, -INFINITY};
    int word = json_is_string(value) ? name_index(WORDS, json_string_value(value)) : -1;
    *real = word < 0 ? number_value(value) : VALUES[word];
    return word >= 0 || is_number(value);
}

static bool parse_real(const json_t *value, pencil_scalar scalar, void *bytes) {
    double real;
    bool is_real = real_value(value, &real);
    store_real(scalar, real, bytes);
    return is_real && (!is_number(value) || isfinite(load_real(scalar, bytes)));
}

static uint64_t largest_integer(pencil_scalar scalar) {
    return UINT64_MAX >> (64 - 8 * scalar_bytes(scalar) + (scalar_kind(scalar) == 'i'));
}

static int64_t smallest_integer(pencil_scalar scalar) {
    return scalar_kind(scalar) == 'i' ? -(int64_t)largest_integer(scalar) - 1 : 0;
}

static bool parse_integer(const json_t *value, pencil_scalar scalar, void *bytes) {
    int64_t negative;
    uint64_t bits;
    if (whole_number(value, &negative) && negative < 0 && negative >= smallest_integer(scalar))
        bits = (uint64_t)negative;
    else if (!unsigned_number(value, &bits) || bits > largest_integer(scalar))
        return false;
    memcpy(bytes, &bits, (size_t)scalar_bytes(scalar));
    return true;
}

static pencil_status parse_scalar(const char *key, const json_t *value, pencil_scalar scalar,
                                  void *bytes) {
    DtypeName type = dtype_name((pencil_dtype){scalar, 1});
    bool is_real = scalar_kind(scalar) == 'f';
    if (is_real ? parse_real(value, scalar, bytes) : parse_integer(value, scalar, bytes))
        return PENCIL_OK;
    if (is_real)
        return FAIL_PARAM(key,
                          "%s has %s; give a number within the range of %s, or \"nan\", \"inf\" or "
                          "\"-inf\"",
                          key, phrase_value(value).text, type.text);
    return FAIL_PARAM(key, "%s has %s; %s holds whole numbers from %" PRId64 " to %" PRIu64, key,
                      phrase_value(value).text, type.text, smallest_integer(scalar),
                      largest_integer(scalar));
}

pencil_status element_parse(const char *key, const json_t *value, pencil_dtype dtype, void *bytes) {
    pencil_dtype lanes = dtype_as_lanes(dtype);
    bool per_lane = json_is_array(value);
    if (per_lane && json_array_size(value) != (size_t)lanes.lanes)
        return FAIL_PARAM(key, "%s has %zu numbers, and an element of %s has %d; give that many",
                          key, json_array_size(value), dtype_name(dtype).text, lanes.lanes);
    memset(bytes, 0, (size_t)dtype_bytes(dtype));
    size_t given = (size_t)(per_lane ? lanes.lanes : dtype.lanes);
    for (size_t lane = 0; lane < given; lane++)
        TRY(parse_scalar(key, per_lane ? json_array_get(value, lane) : value, lanes.scalar,
                         (char *)bytes + lane * (size_t)scalar_bytes(lanes.scalar)));
    return PENCIL_OK;
}

char *scalar_write(char *out, pencil_scalar scalar, const void *bytes) {
    if (scalar_kind(scalar) == 'f')
        return decimal_real(out, load_real(scalar, bytes));
    uint64_t bits = 0, largest = largest_integer(scalar);
    memcpy(&bits, bytes, (size_t)scalar_bytes(scalar));
    return bits > largest ? decimal_signed(out, (int64_t)(bits | ~largest))
                          : decimal_unsigned(out, bits);
}
