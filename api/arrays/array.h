/* A slice of a field as a stream of bytes, in a body or a file. The options of every format reduce
   to one description, an Array, from which the length and the pieces follow. */
#ifndef PENCIL_ARRAY_H
#define PENCIL_ARRAY_H

#include "geometry/box.h"
#include "geometry/slice.h"

#define WHOLE_FIELD (-1)

enum { LANES_FIRST = 0, LANES_LAST = 3 };

/* Ranks compare its bytes, so it has no padding. */
typedef struct {
    Slice slice; /* its counts are the array's points along x, y and z */
    /* WHOLE_FIELD: the slice is in global coordinates and has owned cells only. Otherwise it
       indexes that rank's buffer from 0 to its shape, with halos and padding. */
    int rank;
    pencil_dtype dtype;
    int order[3];   /* axes, fastest first */
    int lane_place; /* how many of them run faster than the lanes; a complex number has two */
    int pads_lanes; /* elements of three lanes lie four apart; the fourth is read out as zero */
    int big_endian;
    int unused;
} Array;

/* Points and lanes that follow each other in an array, and so are a dense array themselves. */
typedef struct {
    Array array;
    Box box; /* counted from the array's first point */
    int first_plane, planes;
} Piece;

/* .npy and HDF5 do; the others are bare elements. */
bool format_states_shape(pencil_format format);

/* Refuses options that are malformed, or belong to another format, which must not be AUTO. */
pencil_status check_array_options(const pencil_array_options *options);

/* The part of a field, or of the buffer of `rank`, that the options select, as they lay it out. */
pencil_status array_of_field(const pencil_array_options *options, const pencil_grid_settings *grid,
                             const pencil_field_settings *field, int rank, Array *array);

/* All of an array of bare elements. */
Array array_of_elements(const pencil_array_options *options, const int64_t points[3],
                        pencil_dtype dtype);

/* The points and type of a slice of it, as those of a field. */
pencil_description array_description(const Array *array, const Slice *slice);

/* A plane is what lies apart: a lane, unless lanes lie side by side. A cell is a point of one. */
int array_planes(const Array *array);
int array_cell_bytes(const Array *array);

/* INT64_MAX if they cannot be counted. */
int64_t array_bytes(const Array *array);

/* The bytes from one point to the next along x, y and z, and then from one plane to the next, in
   an array with this one's orders but those points and planes. */
void array_strides(const Array *array, const int64_t points[3], int planes, int64_t strides[4]);

/* The longest piece that begins `position` bytes into the array, at a cell, and has at most `room`
   bytes, which must hold one. */
Piece array_piece(const Array *array, int64_t position, int64_t room);
int64_t piece_bytes(const Piece *piece);

/* Turns whole cells between the array's byte order and the machine's. */
void array_swap_bytes(const Array *array, char *bytes, int64_t length);

#endif
