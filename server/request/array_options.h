/* The keys that say how an array lies in a body or a file. Pure. */
#ifndef PENCILD_ARRAY_OPTIONS_H
#define PENCILD_ARRAY_OPTIONS_H

#include "arrays/array.h"
#include "request/reader.h"

/* For a body: .npy by default, or raw for a rank's buffer. */
void read_body_options(Reader *reader, int rank, pencil_array_options *options);

/* For a file: any format, by default the one of its suffix, and either byte order. */
void read_file_options(Reader *reader, pencil_array_options *options);

/* False if the request has none of its keys. */
bool read_slice(Reader *reader, pencil_slice *slice);

#endif
