/* A field as a stream of bytes, in a body or a file. Pure. The options of either format reduce to
   one description, an Array, from which the length and the pieces follow. */
#ifndef PENCILD_ARRAY_H
#define PENCILD_ARRAY_H

#include "arrays/npy.h"
#include "command.h"
#include "request/reader.h"

typedef enum { FORMAT_NPY, FORMAT_RAW } ArrayFormat;
typedef enum { LANES_PACKED, LANES_PADDED, LANES_PLANAR } LaneLayout;
typedef enum { ARRAY_INCOMING, ARRAY_OUTGOING } ArrayDirection;

typedef struct {
    int rank; /* whose buffer, or WHOLE_FIELD */
    ArrayFormat format;
    int index_order[3]; /* npy */
    bool fortran_order; /* npy, outgoing */
    int order[3];       /* raw */
    LaneLayout lanes;   /* raw */
    Box box;            /* outgoing */
    bool has_format, has_index_order, has_fortran_order, has_order, has_lanes, has_count;
} ArrayOptions;

typedef struct {
    int rank;
    Box box;
    pencil_dtype dtype;
    int order[3]; /* axes, fastest first */
    LaneLayout lanes;
    bool big_endian;
} Array;

void read_array_options(Reader *reader, ArrayDirection direction, int rank, ArrayOptions *options);

/* Refuses options that belong to the other format. */
pencil_status check_array_options(const ArrayOptions *options);

/* The part of a field that the options select, as they lay it out. */
pencil_status array_of_field(const ArrayOptions *options, const pencil_grid_settings *grid,
                             const pencil_field_settings *field, Array *array);

/* What a .npy file holds. */
pencil_status array_of_npy(const ArrayOptions *options, const NpyHeader *header, Array *array);

/* The header of an array that array_of_field() gave for the format npy. */
NpyHeader array_npy_header(const ArrayOptions *options, const Array *array);

/* Refuses a file of another type or shape than `expected`, giving both. */
pencil_status check_npy_fits(const ArrayOptions *options, const NpyHeader *header,
                             const Array *expected);

/* Its points and type, as those of a field. */
pencil_description array_description(const Array *array);

int64_t array_bytes(const Array *array);

/* All of it, with a lane of 0 where each lane is a whole array. */
Piece array_whole_piece(const Array *array);

/* The longest piece that begins `position` bytes into the array and has at most `room` bytes, which
   must hold an element. Returns its bytes. */
int64_t array_piece(const Array *array, int64_t position, int64_t room, Piece *piece);

/* Turns whole elements between the array's byte order and the machine's. */
void array_swap_bytes(const Array *array, char *bytes, int64_t length);

#endif
