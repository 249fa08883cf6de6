#include "conventions.h"

#include "base/failure.h"
#include "elements/dtype.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#define UNREADABLE(...) FAIL_AS(PENCIL_UNREADABLE_FILE, "dataset", __VA_ARGS__)

static const long double DEFAULT_FILLS[PENCIL_F64 + 1] = {[PENCIL_I8] = -127,
                                                          [PENCIL_I16] = -32767,
                                                          [PENCIL_I32] = -2147483647,
                                                          [PENCIL_I64] = -9223372036854775806LL,
                                                          [PENCIL_U8] = 255,
                                                          [PENCIL_U16] = 65535,
                                                          [PENCIL_U32] = 4294967295U,
                                                          [PENCIL_U64] = 18446744073709551614ULL,
                                                          [PENCIL_F16] = NAN,
                                                          [PENCIL_F32] = 9.9692099683868690e+36,
                                                          [PENCIL_F64] = 9.9692099683868690e+36};

/* False if the type has no such value. */
static bool as_stored(pencil_scalar scalar, long double value, StoredNumber *number) {
    if (scalar_kind(scalar) == 'f') {
        number->real = scalar == PENCIL_F64 ? (double)value : (float)value;
        return number->real == value || isnan(value);
    }
    bool is_signed = scalar_kind(scalar) == 'i';
    long double end = ldexpl(1, 8 * scalar_bytes(scalar) - is_signed);
    if (value != floorl(value) || value >= end || value < (is_signed ? -end : 0))
        return false;
    number->integer = is_signed ? (int64_t)value : (int64_t)(uint64_t)value;
    return true;
}

/* How many values it has. It is passed over, with a warning, unless the variable could hold them.
 */
static int read_stored(Object object, const char *name, Hdf5Reply *facts, StoredNumber *numbers,
                       int room) {
    long double values[MAX_MISSING_VALUES];
    int count = object_numbers(object, name, values, room, &(int){0});
    bool is_usable = count >= 0;
    for (int i = 0; i < count && count <= room; i++)
        is_usable = is_usable && as_stored(facts->scalar, values[i], &numbers[i]);
    if (!is_usable && !facts->warning.text[0])
        phrase_append(&facts->warning,
                      "The %s of \"%.100s\" is no %s, so it marks nothing, as in netCDF4-python.",
                      name, facts->dataset, dtype_name((pencil_dtype){facts->scalar, 1}).text);
    return is_usable ? count : 0;
}

static void read_range(Object object, Hdf5Reply *facts) {
    Decoding *decoding = &facts->decoding;
    StoredNumber range[2];
    if (read_stored(object, "valid_range", facts, range, 2) == 2) {
        decoding->has_lowest = decoding->has_highest = true;
        decoding->lowest = range[0];
        decoding->highest = range[1];
        return;
    }
    decoding->has_lowest = read_stored(object, "valid_min", facts, &decoding->lowest, 1) == 1;
    decoding->has_highest = read_stored(object, "valid_max", facts, &decoding->highest, 1) == 1;
}

/* Gives the bytes of the wider of the two attributes, or 0 unless they change the values. */
static pencil_status read_packing(Object object, Hdf5Reply *facts, int *bytes) {
    long double scale = 1, offset = 0;
    int scale_bytes = 0, offset_bytes = 0;
    int scales = object_numbers(object, "scale_factor", &scale, 1, &scale_bytes);
    int offsets = object_numbers(object, "add_offset", &offset, 1, &offset_bytes);
    bool is_packed = scale != 1 || offset != 0;
    if (scales < 0 || scales > 1 || offsets < 0 || offsets > 1 ||
        (is_packed && scalar_kind(facts->scalar) == 'c'))
        return UNREADABLE("\"%.100s\" has a scale_factor or add_offset that cannot be applied: "
                          "each must be one number, for real values; with decode false it loads "
                          "as it is stored",
                          facts->dataset);
    facts->decoding.scale = (double)scale;
    facts->decoding.offset = (double)offset;
    bool makes_real = scales + offsets == 2 && scalar_kind(facts->scalar) != 'f';
    *bytes = is_packed || makes_real ? (int)max64(scale_bytes, offset_bytes) : 0;
    return PENCIL_OK;
}

static bool is_unsigned(Object object, pencil_scalar scalar) {
    char text[8];
    return scalar_kind(scalar) == 'i' && object_text(object, "_Unsigned", 0, text, sizeof text) &&
           strcasecmp(text, "true") == 0;
}

/* Bytes have no value to spare, so their default counts only where the writer let it be used. */
static bool is_filled(Object object) {
    H5D_fill_value_t fill = H5D_FILL_VALUE_USER_DEFINED;
    OWNED creation = object.id < 0 ? object.id : H5Dget_create_plist(object.id);
    return creation < 0 ||
           (H5Pfill_value_defined(creation, &fill) >= 0 && fill == H5D_FILL_VALUE_USER_DEFINED);
}

/* A NaN needs no replacing. */
static void drop_nans(Decoding *decoding) {
    int kept = 0;
    for (int i = 0; i < decoding->missing_count; i++)
        if (scalar_kind(decoding->stored) != 'f' || !isnan(decoding->missing[i].real))
            decoding->missing[kept++] = decoding->missing[i];
    decoding->missing_count = kept;
}

pencil_status read_decoding(Object object, bool is_netcdf, Hdf5Reply *facts) {
    Decoding *decoding = &facts->decoding;
    int packing_bytes;
    TRY(read_packing(object, facts, &packing_bytes));
    if (scalar_kind(facts->scalar) == 'c')
        return PENCIL_OK;
    int count =
        read_stored(object, "missing_value", facts, decoding->missing, MAX_MISSING_VALUES - 1);
    if (count >= MAX_MISSING_VALUES)
        return UNREADABLE("\"%.100s\" has more than %d missing values; with decode false it loads "
                          "as it is stored",
                          facts->dataset, MAX_MISSING_VALUES - 1);
    bool has_fill = read_stored(object, "_FillValue", facts, &decoding->missing[count], 1) == 1;
    count += has_fill;
    read_range(object, facts);
    bool has_range = decoding->has_lowest || decoding->has_highest;
    bool is_real = scalar_kind(facts->scalar) == 'f' || packing_bytes > 0 || count > 0 || has_range;
    if (is_unsigned(object, facts->scalar))
        facts->scalar += PENCIL_U8 - PENCIL_I8;
    else if (is_netcdf && is_real && !has_fill &&
             (scalar_bytes(facts->scalar) > 1 || is_filled(object)))
        as_stored(facts->scalar, DEFAULT_FILLS[facts->scalar], &decoding->missing[count++]);
    decoding->stored = facts->scalar;
    decoding->big_endian = facts->big_endian;
    decoding->missing_count = count;
    drop_nans(decoding);
    decoding->is_needed = packing_bytes > 0 || decoding->missing_count > 0 || has_range;
    decoding->is_single =
        packing_bytes <= 4 && (scalar_bytes(facts->scalar) <= 2 || facts->scalar == PENCIL_F32);
    return PENCIL_OK;
}

void read_filler(Object object, Hdf5Reply *facts) {
    long double value;
    StoredNumber number = {0};
    if (facts->scalar > PENCIL_F64)
        return;
    if (object_numbers(object, "_FillValue", &value, 1, &(int){0}) != 1 ||
        !as_stored(facts->scalar, value, &number))
        as_stored(facts->scalar, DEFAULT_FILLS[facts->scalar], &number);
    int bytes = scalar_bytes(facts->scalar);
    float single = (float)number.real;
    memcpy(facts->filler, facts->scalar == PENCIL_F32 ? (void *)&single : &number, (size_t)bytes);
    if (facts->big_endian)
        dtype_swap_bytes((pencil_dtype){facts->scalar, 1}, facts->filler, bytes);
}

char read_mark(Object object) {
    char text[MAX_DIMENSION_NAME_BYTES];
    if ((object_text(object, "axis", 0, text, sizeof text) ||
         object_text(object, "cartesian_axis", 0, text, sizeof text)) &&
        !text[1] && strchr("xyztXYZT", text[0]))
        return (char)tolower(text[0]);
    if (object_text(object, "units", 0, text, sizeof text) && strstr(text, " since "))
        return 't';
    if (object_text(object, "standard_name", 0, text, sizeof text))
        return role_of_name(text);
    return 0;
}
