/* The device's compiled programs. The tests over HTTP hold the arithmetic against NumPy. */
#include "expression.h"
#include "fixture.h"

/* Stores literal * number at one point, and gives the kernel that did. */
static const void *multiply(double literal, double number) {
    ProgramStep steps[] = {{.op = OP_LITERAL, .literal = literal, .slot = 1},
                           {.op = OP_NUMBER, .slot = 2},
                           {.op = OP_MULTIPLY, .operand_count = 2, .operands = {0, 1}}};
    Program program = {.steps = steps,
                       .step_count = 3,
                       .slot_count = 3,
                       .first_constant_slot = 1,
                       .results = {2},
                       .result_count = 1,
                       .numbers = {number},
                       .number_count = 1};
    const int64_t one[3] = {1, 1, 1};
    clear_arenas();
    Cells cell = place_cells(&output, (pencil_dtype){PENCIL_F64, 1}, one, ORDERS[0], SPACING_DENSE);
    upload_arenas();
    Evaluation evaluation = {.program = &program,
                             .points = {1, 1, 1},
                             .order = {0, 1, 2},
                             .zones = {{.box.count = {1, 1, 1}}},
                             .zone_count = 1,
                             .sink = {.to.origin = (uintptr_t)cell.data, .dtype = cell.dtype}};
    int64_t scratch_bytes;
    Allocation scratch;
    assert_ok(device->expressions->prepare(device, &evaluation, &scratch_bytes));
    assert_ok(device->ops->allocate(device, ALLOCATE_DEVICE, scratch_bytes, &scratch));
    evaluation.scratch = scratch.data;
    assert_ok(device->expressions->run(device, stream, &evaluation, evaluation.zones));
    *(double *)mirrored(&output, &cell, (int64_t[3]){0}) = literal * number;
    assert_as_mirrored(&output, "the product", &cell);
    device->ops->release(device, &scratch);
    if (device->expressions->release)
        device->expressions->release(&evaluation);
    return evaluation.kernel;
}

TEST(programs_are_kept_up_to_a_bound_whatever_their_numbers) {
    const void *first = multiply(0.5, 3), *second = multiply(1, 3);
    assert_true(first != second || !device->is_cuda);
    for (int i = 2; i < MOST_COMPILED_PROGRAMS; i++) {
        multiply(i, 3);
        assert_ptr_equal(multiply(0.5, i), first);
    }
    assert_ptr_equal(multiply(-1, 3), second); /* takes the place of the one unused for longest */
    multiply(1, 5);
}

int run_expression_tests(void) {
    const struct CMUnitTest tests[] = {
        SEEDED_TEST(programs_are_kept_up_to_a_bound_whatever_their_numbers)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
