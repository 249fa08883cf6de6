/* What the rules of load and save share. */
#ifndef PENCIL_FILES_H
#define PENCIL_FILES_H

#include "arrays/decoding.h"
#include "arrays/dimensions.h"

enum { MAX_PATH_BYTES = 1024, MAX_DATASET_BYTES = 256 };

/* What a file says of the array that a load asks for, or where a save is to put one. */
typedef struct {
    pencil_format format;
    uint64_t version; /* of the file, as in DataFile */
    int64_t file_bytes;
    int64_t start, bytes;    /* of what holds it: the file after any header, a record, a dataset */
    int64_t subrecord_bytes; /* unless 0, Fortran's markers cut that after so many bytes each */
    ArrayHeader header;      /* of a Fortran record, only the byte order */
    bool is_encoded;         /* only the helper program can read it, and `start` means nothing */
    int64_t chunk[MAX_ARRAY_DIMENSIONS]; /* the shape of what it decodes at once, or zeros */
    char dataset[MAX_DATASET_BYTES];
    pencil_format resembles; /* what a file that is to be read as raw seems to be */
    int64_t longest_record;  /* where that is Fortran's */

    /* Of a dataset. */
    Excerpt excerpt;
    Decoding decoding;           /* `header` has the type that this gives */
    bool is_compressed;          /* a chunk is decoded whole, whichever part of it is read */
    char filler[sizeof(double)]; /* stands for the steps that it lacks, as stored */
    uint64_t linked_version;     /* of the other files that it lies in, or 0 */
    bool has_positions[MAX_ARRAY_DIMENSIONS]; /* along each index */
    bool has_time, has_basis;
    pencil_basis basis[3]; /* by the axes that the dimensions' names give */
    double time;
    Phrase warning;
} StoredArray;

/* By the path's suffix, in any case. AUTO for those that name none of ours. */
pencil_format format_of_suffix(const char *path);

bool has_netcdf_suffix(const char *path);

/* The path's suffix if it is among `suffixes`, which end with NULL; or NULL. */
const char *suffix_among(const char *path, const char *const suffixes[]);

/* Checks what load and save share, and fills in the format. */
pencil_status resolve_file(pencil_file *file);

/* Refuses a key that is given with another format than `only`. */
pencil_status check_key_format(const pencil_file *file, const char *key, bool is_given,
                               pencil_format only);

pencil_status check_dataset_name(const char *key, const char *name);

/* Whether `name` is `outer`, or lies in the group of that name. */
bool dataset_name_within(const char *name, const char *outer);

/* The bytes of a real of the field's precision, or 0 unless that is single or double. */
int trailer_value_bytes(pencil_dtype dtype);

#endif
