#include "request/attachments.h"

#include "base/integers.h"
#include "base/reserve.h"
#include "elements/dtype.h"
#include "request/document.h"

#include <stdlib.h>
#include <string.h>

#define REFERENCE_KEY "$npy"

/* Whether the values have no gaps, with the last index fastest, or in Fortran's order the first. */
static bool is_dense(const Results *results, bool is_fortran) {
    int64_t stride = dtype_bytes(results->dtype);
    for (int i = 0; i < results->depth; i++) {
        int level = is_fortran ? i : results->depth - 1 - i;
        if (results->length[level] > 1 && results->stride[level] != stride)
            return false;
        stride *= results->length[level];
    }
    return true;
}

/* Copies the values in C's order, and gives their end. */
// NOLINTNEXTLINE(misc-no-recursion): at most DEEPEST_RESULT
static char *gather(char *out, const Results *results, int level, const char *values) {
    int64_t length = results->length[level], stride = results->stride[level];
    int bytes = dtype_bytes(results->dtype);
    bool is_row = level == results->depth - 1;
    if (is_row && stride == bytes)
        return mempcpy(out, values, (size_t)(length * bytes));
    for (int64_t i = 0; i < length; i++)
        out = is_row ? mempcpy(out, values + i * stride, (size_t)bytes)
                     : gather(out, results, level + 1, values + i * stride);
    return out;
}

/* Gives the array values of its own without gaps. False without memory. */
static bool make_own(Results *results, int64_t bytes, void **room) {
    bool is_ready = is_dense(results, false) || is_dense(results, true);
    if (is_ready && room && *room == results->values) {
        *room = NULL;
        return true;
    }
    char *own = document_malloc((size_t)bytes + 1);
    if (!own)
        return false;
    gather(own, results, 0, results->values);
    results->values = own;
    for (int64_t level = results->depth - 1, stride = dtype_bytes(results->dtype); level >= 0;
         stride *= results->length[level--])
        results->stride[level] = stride;
    return true;
}

static void turn_into_integers(Results *results, int64_t count) {
    char *values = (char *)results->values;
    for (int64_t i = 0; i < count; i++) {
        double real;
        memcpy(&real, values + i * sizeof real, sizeof real);
        memcpy(values + i * sizeof real, &(int64_t){(int64_t)real}, sizeof real);
    }
    results->dtype.scalar = PENCIL_I64;
    results->wholeness = RESULTS_AS_THEY_ARE;
}

json_t *attachments_add(Attachments *attachments, Results results, void **room) {
    if (results.dtype.lanes > 1) {
        results_nest(&results, results.dtype.lanes, scalar_bytes(results.dtype.scalar));
        results.dtype.lanes = 1;
    }
    int64_t count = 1;
    for (int level = 0; level < results.depth; level++)
        count *= results.length[level];
    int64_t bytes = count * dtype_bytes(results.dtype);
    Attachment *added = document_malloc(sizeof *added);
    if (!added || !make_own(&results, bytes, room)) {
        free(added);
        return NULL;
    }
    if (results.wholeness == RESULTS_ARE_COUNTS)
        turn_into_integers(&results, count);
    *added = (Attachment){.results = results,
                          .offset = round_up(attachments->bytes, ATTACHMENT_ALIGNMENT),
                          .bytes = bytes};
    npy_format_shape(results.dtype.scalar, !is_dense(&results, false), results.depth,
                     results.length, added->header);
    *(attachments->last ? &attachments->last->next : &attachments->first) = added;
    attachments->last = added;
    attachments->count++;
    attachments->numbers += count * dtype_as_lanes(results.dtype).lanes;
    attachments->bytes = added->offset + NPY_WRITTEN_BYTES + bytes;
    return json_pack("{sI}", REFERENCE_KEY, (json_int_t)added->offset);
}

char *attachments_spell(const Attachments *attachments, const char *text, size_t from) {
    /* Quotes inside strings are escaped, and no key of a result is a client's own with a $. */
    static const char OPENING[] = "{\"" REFERENCE_KEY "\":";
    size_t room = strlen(text) + 1;
    for (const Attachment *each = attachments->first; each; each = each->next)
        room += results_room(each->results);
    char *spelled = reserve_malloc(room), *out = spelled;
    if (!spelled)
        return NULL;
    for (const char *at = strstr(text + from, OPENING); at; at = strstr(text, OPENING)) {
        char *brace;
        int64_t offset = strtoll(at + strlen(OPENING), &brace, 10);
        out = mempcpy(out, text, (size_t)(at - text));
        for (const Attachment *each = attachments->first; each; each = each->next)
            if (each->offset == offset)
                out = results_write(out, each->results);
        text = brace + 1;
    }
    stpcpy(out, text);
    return spelled;
}

void attachments_free(Attachments *attachments) {
    for (Attachment *each = attachments->first, *next; each; each = next) {
        next = each->next;
        free((void *)each->results.values);
        free(each);
    }
    *attachments = (Attachments){0};
}
