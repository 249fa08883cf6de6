#include "groups.h"

#include "base/names.h"
#include "elements/dtype.h"
#include "elements/half.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

TEST(every_type_has_its_own_name_and_the_size_that_it_spells) {
    for (int i = 0; i < DTYPE_COUNT; i++) {
        pencil_dtype dtype = dtype_at(i), parsed;
        DtypeName name = dtype_name(dtype);
        assert_true(dtype_is_valid(dtype));
        assert_true(dtype_parse(name.text, &parsed) && dtype_equal(parsed, dtype));
        char *rest;
        long bits = strtol(name.text + 1, &rest, 10);
        assert_int_equal(dtype_bytes(dtype), bits / 8 * (*rest ? strtol(rest + 1, NULL, 10) : 1));
        assert_int_equal(dtype_bytes(dtype_as_lanes(dtype)), dtype_bytes(dtype));
        for (int other = 0; other < i; other++)
            assert_false(dtype_equal(dtype, dtype_at(other)));
    }
}

TEST(types_are_read_in_other_spellings) {
    static const char *const SPELLINGS[][2] = {
        {"F32X3", "f32x3"},    {"f32_3", "f32x3"}, {"float64", "f64"},    {"Complex128", "c128"},
        {"uint8x16", "u8x16"}, {"double", "f64"},  {"Single_3", "f32x3"}, {"half", "f16"},
        {"cdouble", "c128"},   {"<f8", "f64"},     {"f8", "f64"},         {"=c8", "c64"},
        {"|u1", "u8"},         {"<i8", "i64"},     {"i8", "i8"},          {"<u8", "u64"},
        {"u8", "u8"},          {"f16", "f16"}};
    static const char *const WRONG[] = {"",     "f",      "f128",   "f32x",  "f32x5", "c64x2",
                                        " f32", "f32x3 ", "i8x160", "float", "int",   "<",
                                        ">f8",  "<<f8",   "<f16",   "<f64",  "<U8"};
    pencil_dtype dtype;
    for (int i = 0; i < LENGTH(SPELLINGS); i++) {
        assert_true(dtype_parse(SPELLINGS[i][0], &dtype));
        assert_string_equal(dtype_name(dtype).text, SPELLINGS[i][1]);
    }
    for (int i = 0; i < LENGTH(WRONG); i++)
        assert_false(dtype_parse(WRONG[i], &dtype));
    assert_false(dtype_is_valid((pencil_dtype){PENCIL_F32, 0}));
    assert_false(dtype_is_valid((pencil_dtype){PENCIL_C128 + 1, 1}));
}

TEST(reductions_widen) {
    static const char *const ROWS[][3] = {{"f16x3", "sum", "f64x3"}, {"c64", "max", "c128"},
                                          {"i8", "min", "i64"},      {"i8", "absmax", "u64"},
                                          {"u16", "prod", "u64"},    {"i32", "mean", "f64"},
                                          {"u64", "norm2", "f64"}};
    for (int i = 0; i < LENGTH(ROWS); i++) {
        pencil_dtype dtype;
        assert_true(dtype_parse(ROWS[i][0], &dtype));
        pencil_dtype reduced = dtype_reduced(dtype, name_index(REDUCE_OP_NAMES, ROWS[i][1]));
        assert_string_equal(dtype_name(reduced).text, ROWS[i][2]);
    }
}

TEST(halves_are_read_as_ieee_defines_them) {
    assert_true(half_to_double(0x0001) == 0x1p-24 && half_to_double(0x0400) == 0x1p-14);
    assert_true(half_to_double(0x3c00) == 1 && half_to_double(0xc500) == -5);
    assert_true(half_to_double(0x7bff) == 65504 && half_to_double(0xfc00) == -INFINITY);
    assert_true(signbit(half_to_double(0x8000)) && isnan(half_to_double(0x7c01)));
    assert_int_equal(half_from_double(-NAN), 0x7e00);
}

/* Every finite value, the tie above it, and the doubles on either side of that tie. */
TEST(halves_round_as_the_compiler_does) {
#ifdef __FLT16_MAX__
    for (uint16_t bits = 0; bits < 0x7c00; bits++) {
        _Float16 half;
        memcpy(&half, &bits, sizeof half);
        assert_true(half_to_double(bits) == (double)half);
        double tie = ((double)half + fmin(half_to_double(bits + 1), 65536)) / 2;
        double values[] = {half, tie, -tie, nextafter(tie, 0), nextafter(tie, INFINITY)};
        for (int i = 0; i < LENGTH(values); i++)
            assert_memory_equal(&(uint16_t){half_from_double(values[i])},
                                &(_Float16){(_Float16)values[i]}, sizeof half);
    }
#else
    skip();
#endif
}

int run_dtype_tests(void) {
    const struct CMUnitTest dtypes[] = {
        cmocka_unit_test(every_type_has_its_own_name_and_the_size_that_it_spells),
        cmocka_unit_test(types_are_read_in_other_spellings),
        cmocka_unit_test(reductions_widen),
        cmocka_unit_test(halves_are_read_as_ieee_defines_them),
        cmocka_unit_test(halves_round_as_the_compiler_does),
    };
    return cmocka_run_group_tests(dtypes, NULL, NULL);
}
