#include "routes/decompose.h"

#include "elements/dtype.h"
#include "geometry/decomposition.h"
#include "geometry/layout.h"
#include "request/settings.h"
#include "routes/handlers.h"
#include "routes/pencils.h"

#include <inttypes.h>
#include <string.h>

/* A rank takes 51 numbers, so a page of these stays within MAX_RESULT_NUMBERS. */
enum { DEFAULT_PAGE = 1024, LARGEST_PAGE = MAX_RESULT_NUMBERS / 64 };

typedef struct {
    pencil_grid_settings grid;
    pencil_field_settings field;
    Neighborhood around;
    int ranks, offset, limit;
} Question;

static pencil_status default_ranks(const int pdims[2], int service_ranks, int *ranks) {
    int64_t product = (int64_t)pdims[0] * pdims[1];
    if (product > MAX_DECOMPOSE_RANKS)
        return REFUSE(LIMIT_EXCEEDED, "pdims", "pdims makes %" PRId64 " ranks; give at most %d",
                      product, MAX_DECOMPOSE_RANKS);
    *ranks = product > 0 ? (int)product : service_ranks;
    return PENCIL_OK;
}

static pencil_status decode(json_t *request, int service_ranks, Question *question) {
    *question = (Question){.around.shift = 1, .limit = DEFAULT_PAGE};
    Reader reader = {.object = request};
    read_grid_settings(&reader, &question->grid);
    read_cell_settings(&reader, &question->field);
    read_key(&reader, "ranks", INTEGER(int, 1, MAX_DECOMPOSE_RANKS), &question->ranks);
    read_key(&reader, "periodic", TUPLE(3, BOOLEAN), question->around.periodic);
    read_key(&reader, "shift", INTEGER(int64_t, -INT32_MAX, INT32_MAX), &question->around.shift);
    read_key(&reader, "offset", INTEGER(int, 0, INT32_MAX), &question->offset);
    read_key(&reader, "limit", INTEGER(int, 0, INT32_MAX), &question->limit);
    TRY(reader_finish(&reader));
    if (question->ranks == 0)
        TRY(default_ranks(question->grid.pdims, service_ranks, &question->ranks));
    TRY(grid_resolve(&question->grid, question->ranks));
    for (question->field.axis = 0; question->field.axis < 3; question->field.axis++)
        TRY(field_check(&question->grid, &question->field));
    question->limit = (int)max64(0, min64(question->limit, question->ranks - question->offset));
    if (question->limit > LARGEST_PAGE)
        return REFUSE(LIMIT_EXCEEDED, "limit",
                      "a page of %d ranks is too long; give a limit of at most %d, and page on "
                      "with offset",
                      question->limit, LARGEST_PAGE);
    return PENCIL_OK;
}

static json_t *candidates_json(const Question *question) {
    int choices[MAX_PROCESS_GRIDS][2];
    int count = process_grids(question->ranks, choices);
    json_t *candidates = json_array();
    pencil_grid_settings grid = question->grid;
    for (int i = 0; i < count; i++) {
        memcpy(grid.pdims, choices[i], sizeof grid.pdims);
        if (!grid_has_empty_pencil(&grid))
            json_array_append_new(candidates, json_pack("[ii]", grid.pdims[0], grid.pdims[1]));
    }
    return candidates;
}

/* What a staged backend that is not pipelined needs on a rank: a buffer to send from and one to
   receive into. */
static json_t *workspace_json(const Question *question) {
    pencil_field_settings field = question->field;
    int64_t halo_bytes = 0;
    for (field.axis = 0; field.axis < 3; field.axis++)
        halo_bytes = max64(halo_bytes, field_largest_halo_bytes(&question->grid, &field));
    int64_t pencil_bytes = grid_largest_pencil(&question->grid) * dtype_bytes(field.dtype);
    return json_pack("{sI sI}", "transpose", (json_int_t)2 * pencil_bytes, "halo",
                     (json_int_t)2 * halo_bytes);
}

static json_t *summary_json(const Question *question) {
    const pencil_grid_settings *grid = &question->grid;
    json_int_t elements = volume(grid->gdims);
    return json_pack("{s[ii] si sI sI sf so so}", "pdims", grid->pdims[0], grid->pdims[1], "ranks",
                     question->ranks, "elements", elements, "bytes",
                     elements * dtype_bytes(question->field.dtype), "imbalance",
                     grid_imbalance(grid), "workspace", workspace_json(question), "candidates",
                     candidates_json(question));
}

static void print_rank(FILE *out, const Question *question, int rank) {
    int coords[2];
    grid_coords(&question->grid, rank, coords);
    fprintf(out, "%s{\"rank\":%d,\"coords\":[%d,%d]", rank > question->offset ? "," : "", rank,
            coords[0], coords[1]);
    pencil_field_settings field = question->field;
    for (field.axis = 0; field.axis < 3; field.axis++) {
        fprintf(out, ",\"%s\":{", AXIS_NAMES[field.axis]);
        print_pencil(out, &question->grid, &field, rank, &question->around);
        fputc('}', out);
    }
    fputc('}', out);
}

static pencil_status print_answer(FILE *out, const void *subject) {
    const Question *question = subject;
    TRY(print_before_pencils(out, summary_json(question)));
    for (int i = 0; i < question->limit; i++)
        print_rank(out, question, question->offset + i);
    fputs("]}", out);
    return PENCIL_OK;
}

pencil_status decompose(json_t *request, int service_ranks, char **answer) {
    Question question;
    TRY(decode(request, service_ranks, &question));
    return text_print(print_answer, &question, answer);
}

pencil_status post_decompose(Exchange *exchange) {
    char *answer;
    TRY(decompose(exchange->body, exchange->service->dispatcher.cluster->ranks, &answer));
    return reply_json_text(exchange, 200, JSON_TYPE, answer);
}
