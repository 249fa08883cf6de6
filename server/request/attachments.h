/* Attachments are the arrays of a job's result, kept in binary beside its JSON, which has the
   reference {"$npy":OFFSET} in the place of each. They are sent as .npy files, each that many bytes
   after the JSON's line. For a client that wants plain JSON they are spelled out instead. */
#ifndef PENCILD_ATTACHMENTS_H
#define PENCILD_ATTACHMENTS_H

#include "arrays/npy.h"
#include "base/limits.h"
#include "request/results.h"

enum {
    ATTACHMENT_ALIGNMENT = 64,
    MAX_SPELLED_NUMBERS = 4 * MAX_RESULT_NUMBERS /* no job that was asked for in JSON has more */
};

typedef struct Attachment {
    struct Attachment *next;
    char header[NPY_WRITTEN_BYTES];
    Results results; /* whose values are its own, and have no gaps */
    int64_t offset;  /* of the header */
    int64_t bytes;   /* of the values */
} Attachment;

/* All zeros are none. */
typedef struct {
    Attachment *first, *last;
    int64_t count, numbers;
    int64_t bytes; /* from the first header to the end of the last values */
} Attachments;

/* Adds an array, and gives the reference to it; a want of memory shows as document.h says. If
   `room` points to the allocation that begins with the values, that may be taken in place of a
   copy, and is then set to NULL. */
json_t *attachments_add(Attachments *attachments, Results results, void **room);

/* The text with the numbers in place of the references, which begin at the byte `from` or later.
   For the caller to free; NULL without memory. */
char *attachments_spell(const Attachments *attachments, const char *text, size_t from);

void attachments_free(Attachments *attachments);

#endif
