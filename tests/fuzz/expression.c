/* Any bytes as an expression. A refusal must point into the text. A program must be well formed,
   and the host must run it within its inputs and its scratch memory. */
#include "fuzz.h"

#include "elements/dtype.h"
#include "expression.h"
#include "expression/formula.h"

#include <string.h>

enum { NX = 5, NY = 3, NZ = 2, POINTS = NX * NY * NZ };

/* The first letter of a name chooses its meaning, and its length the boundary rule. */
static pencil_status find(void *user, const char *name, Variable *variable) {
    (void)user;
    static const char FIELDS[] = "uvcsm";
    static const pencil_dtype DTYPES[] = {
        {PENCIL_F64, 1}, {PENCIL_F32, 3}, {PENCIL_C128, 1}, {PENCIL_F32, 1}, {PENCIL_U8, 1}};
    const char *field = strchr(FIELDS, name[0]);
    if (field)
        *variable = (Variable){
            .kind = VARIABLE_FIELD,
            .description = {.grid.gdims = {NX, NY, NZ}, .settings.dtype = DTYPES[field - FIELDS]}};
    else if (name[0] == 'a' || name[0] == 'b') /* b is of the wrong length */
        *variable = variable_array(2, NZ + name[0] - 'a', NULL);
    else if (name[0] == 'k')
        *variable = (Variable){.kind = VARIABLE_NUMBER, .number = 2};
    for (int i = 0; i < 6; i++)
        variable->boundary.rules[i / 2][i % 2].kind =
            (pencil_beyond)(strlen(name) % (PENCIL_BEYOND_WALL + 1));
    return PENCIL_OK;
}

static void offer_all(void *user, Nearest *nearest) {
    (void)user;
    nearest_offer(nearest, "u");
}

static void check_place(const char *text, Place place) {
    REQUIRE(place.line >= 1 && place.column >= 1);
    for (int line = 1; line < place.line; line++) {
        text = strchr(text, '\n');
        REQUIRE(text);
        text++;
    }
    REQUIRE((size_t)place.column <= strcspn(text, "\n") + 1);
}

/* Each operand must still be in its slot when it is used. */
static void check_program(const Program *program) {
    int *holders = calloc(program->slot_count, sizeof *holders);
    REQUIRE(holders);
    for (int i = 0; i < program->step_count; i++) {
        const ProgramStep *step = &program->steps[i];
        for (int j = 0; j < step->operand_count; j++) {
            int operand = step->operands[j];
            REQUIRE(operand < i && holders[program->steps[operand].slot] == operand);
        }
        REQUIRE(step->slot < program->slot_count);
        holders[step->slot] = i;
    }
    for (int i = 0; i < program->result_count; i++)
        REQUIRE(holders[program->steps[program->results[i]].slot] == program->results[i]);
    free(holders);
}

static void run_program(Device *host, const Formula *formula) {
    double results[POINTS][2];
    Evaluation evaluation = {
        .program = &formula->program,
        .input_count = formula->input_count,
        .points = {NX, NY, NZ},
        .order = {0, 1, 2},
        .zones = {{.box.count = {NX, NY, NZ}}},
        .zone_count = 1,
        .sink = {.to = {(uintptr_t)results, {16, INT64_C(16) * NX, INT64_C(16) * NX * NY}},
                 .dtype = {PENCIL_F64, 2}}};
    for (int i = 0; i < formula->input_count; i++) {
        pencil_dtype dtype = formula->inputs[i].variable.description.settings.dtype;
        int64_t bytes = dtype_bytes(dtype);
        evaluation.zones[0].views[i] =
            (View){(uintptr_t)calloc(POINTS, bytes), {bytes, bytes * NX, bytes * NX * NY}};
        evaluation.readings[i].scalar = dtype_as_lanes(dtype).scalar;
        for (int j = 0; j < 6; j++)
            evaluation.readings[i].folds[j / 2][j % 2] = PENCIL_BEYOND_PERIODIC + (i + j) % 4;
    }
    int64_t scratch_bytes;
    REQUIRE(host->expressions->prepare(host, &evaluation, &scratch_bytes) == PENCIL_OK);
    evaluation.scratch = malloc(scratch_bytes);
    REQUIRE(host->expressions->run(host, NULL, &evaluation, evaluation.zones) == PENCIL_OK);
    free(evaluation.scratch);
    for (int i = 0; i < formula->input_count; i++)
        free((void *)evaluation.zones[0].views[i].origin);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static Device *host;
    REQUIRE(host || host_device_open(&host) == PENCIL_OK);
    char *text = strndup((const char *)data, size);
    const FormulaText texts[] = {{.text = text, .param = "expr", .label = "expr"}};
    Place mistake;
    bool is_grammatical = accepted(formula_proofread(texts, 1, &mistake));
    Formula formula;
    if (accepted(
            formula_compile(texts, 1, size % 4 == 0, &(Scope){NULL, find, offer_all}, &formula))) {
        REQUIRE(is_grammatical);
        check_program(&formula.program);
        run_program(host, &formula);
    } else if (strlen(text) <= MAX_EXPRESSION_BYTES) {
        check_place(text, formula.mistake);
    }
    formula_free(&formula);
    free(text);
    return 0;
}
