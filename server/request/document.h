/* Makes JSON values, and turns them into text. Pure. A literal is a value that is JSON text
   already, for what jansson cannot hold or would write otherwise: a u64, a time to nine digits, or
   a large array, which as a tree would take many times the memory and the time.
 */
#ifndef PENCILD_DOCUMENT_H
#define PENCILD_DOCUMENT_H

#include "base/problem.h"

/* Call once, before any JSON is made. Building JSON is not checked step by step: instead, a
   thread's next document_text() fails if anything has failed before, so none goes out with a part
   missing. */
void document_watch_allocations(void);

/* For what a document refers to: a failure counts as one of jansson's. */
void *document_malloc(size_t bytes);

/* Whether jansson has found no memory in this thread since the last call. */
bool document_lacked_memory(void);

/* One line of compact JSON, for the caller to free; NULL without memory or for NULL. */
char *document_text(const json_t *value);

/* The same, giving up the caller's reference. */
char *document_finish(json_t *value);

/* What `write` puts into at most `room` bytes; it gives their end. */
json_t *literal_written(size_t room, char *(*write)(char *out, const void *subject),
                        const void *subject);

/* NULL unless the value is a literal. */
const char *literal_text(const json_t *value);

/* With every bit, or as "nan", "inf" or "-inf". */
json_t *real_json(double value);

/* A time or a rate, to nine digits. */
json_t *measure_json(double value);

json_t *triple_json(const int64_t triple[3]);
json_t *flags_json(const bool flags[3]);

#endif
