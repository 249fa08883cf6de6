#include "groups.h"

#include "arithmetic/box_copy.h"

#include <stdlib.h>
#include <string.h>

Device *device;

TEST(an_unknown_simd_level_is_refused) {
    Device *other;
    setenv("PENCIL_SIMD", "avx", 1);
    assert_refused(host_device_open(&other), "PENCIL_SIMD");
    setenv("PENCIL_SIMD", "Portable", 1);
    assert_ok(host_device_open(&other));
    assert_non_null(strstr(other->name, "(portable)"));
    other->ops->close(other);
}

TEST(copies_lose_the_axes_that_they_can) {
    static const struct {
        BoxCopy box;
        NormalCopy normal;
    } ROWS[] = {
        {{NULL, NULL, {2, 3, 5}, {120, 8, 24}, {120, 8, 24}, false, false},
         {{NULL, NULL, {30, 1, 1}, {8}, {8}, false, false}, 1, 0}},
        {{NULL, NULL, {2, 3, 5}, {8, 16, 48}, {120, 8, 24}, false, false},
         {{NULL, NULL, {15, 2, 1}, {16, 8}, {8, 120}, false, false}, 2, 1}},
        {{NULL, NULL, {2, 3, 5}, {8, 16, 48}, {120, 40, 8}, false, false},
         {{NULL, NULL, {5, 3, 2}, {48, 16, 8}, {8, 40, 120}, false, false}, 3, 2}},
        {{NULL, NULL, {1, 1, 1}, {64, 16, 48}, {120, 40, 24}, false, false},
         {{NULL, NULL, {1, 1, 1}, {8}, {8}, false, false}, 0, 0}},
    };
    NormalCopy normal;
    for (int i = 0; i < LENGTH(ROWS); i++) {
        assert_true(box_copy_normalize(&ROWS[i].box, 8, &normal));
        assert_memory_equal(&normal, &ROWS[i].normal, sizeof normal);
    }
    assert_false(box_copy_normalize(&(BoxCopy){.count = {4, 0, 4}}, 8, &normal));
}

int main(void) {
    const struct CMUnitTest host[] = {
        cmocka_unit_test(an_unknown_simd_level_is_refused),
        cmocka_unit_test(copies_lose_the_axes_that_they_can),
    };
    if (host_device_open(&device) != PENCIL_OK)
        return EXIT_FAILURE;
    int failures = cmocka_run_group_tests(host, NULL, NULL);
    failures += run_bounds_tests() + run_sharing_tests() + run_memory_limit_tests();
    device->ops->close(device);
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
