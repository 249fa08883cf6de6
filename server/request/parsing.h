/* Reads JSON as clients send it, and says what to write instead where it is not JSON. Pure. */
#ifndef PENCILD_PARSING_H
#define PENCILD_PARSING_H

#include "base/problem.h"

/* Reads a JSON object. A byte-order mark is skipped, and a blank text is {}. Read its numbers with
   is_number() and number_value(), since some are literals. */
pencil_status parse_object(const char *bytes, size_t length, json_t **object);

#endif
