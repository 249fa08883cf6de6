/* A file format is a row in a table. Every function is local, and all but the reading and writing
   of boxes run on one rank only. */
#ifndef PENCIL_FORMAT_H
#define PENCIL_FORMAT_H

#include "hdf5_link.h"
#include "operations/save.h"
#include "replacing.h"

/* An array in a file that this rank has open. */
typedef struct {
    DataFile *file;
    const StoredArray *stored;
    const Array *whole;
    const Indexing *indexing;
    int64_t offset;       /* of the array, from stored->start */
    int64_t memory_limit; /* of its decoder */
    bool keeps_chunks;    /* the decoder does, since several boxes in a row lie in the same ones */
    Hdf5Link decoder;     /* opened by the first read that needs it, and for the owner to close */
} OpenArray;

/* Points of one plane of it, and the memory where they lie densely, in the array's order. */
typedef struct {
    Slice slice;
    int plane;
    char *bytes;
} FileBox;

/* All that goes in one file. */
typedef struct {
    const pencil_file *request;
    const SavedArray *arrays;
    int count;
    StoredArray *stored; /* for each of them, where lay_out() has left room */
} Contents;

typedef struct {
    /* Of a file that is open for reading: the array that is asked for, or all of them. HDF5 has
       hdf5_describe() in place of the first. */
    pencil_status (*describe)(DataFile *file, const pencil_file *request, StoredArray *stored);
    pencil_status (*list)(DataFile *file, const Lister *lister);

    pencil_status (*read_box)(OpenArray *array, const FileBox *box);

    /* Creates the temporary file, whole but for the arrays' elements, by replacing.h's rule. */
    pencil_status (*lay_out)(Replacement *replacement, const Contents *contents);
} Format;

extern const Format NPY_FORMAT, RAW_FORMAT, HDF5_FORMAT, FORTRAN_FORMAT;

/* For arrays whose elements lie in the file as they are, as in every file that is saved. */
pencil_status read_plain_box(OpenArray *array, const FileBox *box);
pencil_status write_plain_box(const OpenArray *array, const FileBox *box);

/* Bytes of what holds the array, counted from its start and without Fortran's markers. */
pencil_status stored_read(const DataFile *file, const StoredArray *stored, void *bytes,
                          int64_t count, int64_t position);

/* Whether the file has such a signature, or Fortran's markers throughout. */
bool resembles_hdf5(const DataFile *file);
bool resembles_hdf5_or_netcdf(const DataFile *file);
bool resembles_fortran(const DataFile *file, int64_t *longest_record);

/* By its bytes; AUTO if they show none. */
pencil_format format_resembled(const DataFile *file, int64_t *longest_record);

/* For an old file that is not of the format being saved. */
pencil_status refuse_other_format(const Replacement *replacement);

const Format *format_row(pencil_format format);

#endif
