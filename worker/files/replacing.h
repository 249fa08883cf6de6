/* The rule by which a new file takes an old one's place. Without `overwrite`, nothing may be lost
   but the older values of what is being saved: all else is kept, or the save is refused. Each
   format finds what its files would lose. Every function is local, for the rank that creates. */
#ifndef PENCIL_REPLACING_H
#define PENCIL_REPLACING_H

#include "data_file.h"

typedef struct {
    DataFile file, old; /* old.descriptor is -1 where there is none */
    struct stat old_facts;
    bool overwrites;
} Replacement;

typedef struct {
    int64_t start, end;
} ByteRange;

/* It is to be closed from here on, whatever fails. */
Replacement replacement_closed(const pencil_file *request, _Atomic int64_t *progress);
void replacement_close(Replacement *replacement);

/* Finds the path and opens the old file. The format then creates the new one. */
pencil_status replacement_open(Replacement *replacement, const char *path);

/* Whether there is an old file whose content must not be lost. */
bool replacement_is_guarded(const Replacement *replacement);

/* Completes "PATH holds ..., which would be lost". */
pencil_status refuse_loss(const Replacement *replacement, const char *what, ...)
    __attribute__((format(printf, 2, 3)));

/* Copies the old file's bytes to the same places in the new one, but for the ranges that are about
   to be written. It sorts those. */
pencil_status replacement_keep_around(const Replacement *replacement, ByteRange written[],
                                      int count);

/* Once the new file is whole: gives it the old one's owner, mode and extended attributes, unless
   that has changed meanwhile. data_file_rename() does the rest. */
pencil_status replacement_finish(Replacement *replacement);

#endif
