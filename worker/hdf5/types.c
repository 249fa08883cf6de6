#include "types.h"

#include "elements/dtype.h"

/* The members of a complex number, as h5py and other writers call them. */
static const char *const PARTS[][2] = {{"r", "i"}, {"re", "im"}, {"real", "imag"}, {"Re", "Im"}};

static hid_t real_type(pencil_scalar scalar, bool big_endian) {
    const hid_t types[] = {H5T_STD_I8LE,   H5T_STD_I16LE,  H5T_STD_I32LE, H5T_STD_I64LE,
                           H5T_STD_U8LE,   H5T_STD_U16LE,  H5T_STD_U32LE, H5T_STD_U64LE,
                           H5T_IEEE_F32LE, H5T_IEEE_F32LE, H5T_IEEE_F64LE};
    hid_t type = H5Tcopy(types[scalar]);
    if (scalar == PENCIL_F16) {
        H5Tset_fields(type, 15, 10, 5, 0, 10); /* the sign's, exponent's and mantissa's bits */
        H5Tset_size(type, 2);
        H5Tset_ebias(type, 15);
    }
    H5Tset_order(type, big_endian ? H5T_ORDER_BE : H5T_ORDER_LE);
    return type;
}

static hid_t named_type(pencil_scalar scalar, bool big_endian, const char *const parts[2]) {
    pencil_dtype lanes = dtype_as_lanes((pencil_dtype){scalar, 1});
    if (lanes.lanes == 1)
        return real_type(scalar, big_endian);
    OWNED part = real_type(lanes.scalar, big_endian);
    hid_t type = H5Tcreate(H5T_COMPOUND, (size_t)scalar_bytes(scalar));
    H5Tinsert(type, parts[0], 0, part);
    H5Tinsert(type, parts[1], (size_t)scalar_bytes(lanes.scalar), part);
    return type;
}

hid_t type_of_scalar(pencil_scalar scalar, bool big_endian) {
    return named_type(scalar, big_endian, PARTS[0]);
}

bool scalar_of_type(hid_t type, pencil_scalar *scalar, bool *big_endian) {
#if H5_VERSION_GE(2, 0, 0)
    if (H5Tget_class(type) == H5T_COMPLEX) {
        OWNED part = H5Tget_super(type);
        bool is_real = scalar_of_type(part, scalar, big_endian) && *scalar >= PENCIL_F32;
        *scalar = is_real && *scalar == PENCIL_F32 ? PENCIL_C64 : PENCIL_C128;
        return is_real;
    }
#endif
    bool is_enumeration = H5Tget_class(type) == H5T_ENUM;
    OWNED numbers = is_enumeration ? H5Tget_super(type) : H5Tcopy(type);
    for (int order = 0; order < 2 * COUNT_OF(PARTS); order++)
        for (pencil_scalar tried = PENCIL_I8; tried <= PENCIL_C128; tried++) {
            OWNED known = named_type(tried, order % 2, PARTS[order / 2]);
            if (H5Tequal(numbers, known) <= 0)
                continue;
            bool is_boolean =
                is_enumeration && tried == PENCIL_I8 && H5Tget_member_index(type, "TRUE") >= 0;
            *scalar = is_boolean ? PENCIL_U8 : tried;
            *big_endian = order % 2;
            return true;
        }
    return false;
}
