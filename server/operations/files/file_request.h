/* What load and save share. */
#ifndef PENCILD_FILE_REQUEST_H
#define PENCILD_FILE_REQUEST_H

#include "arrays/array.h"
#include "operations/operation.h"

#define ANY_TRAILER (-1)

typedef struct {
    Name field;
    const char *path; /* borrowed from the request */
    ArrayOptions options;
    int64_t offset, trailer;
    bool big_endian;
} FileRequest;

/* Reads the keys that remain, and finishes the reader. */
pencil_status read_file_request(Reader *reader, ArrayDirection direction, FileRequest *request);

/* Resolves the request's path, and takes its offset. */
pencil_status locate_file(Run *run, const FileRequest *request, FileArray *file);

void lay_out_file(const Array *array, FileArray *file);

/* Passes progress to the job, and a cancellation to the ranks. */
CommandResult observed_result(Run *run);

#endif
