/* Moves an array between a file and a field, in rounds. In each, every rank reads or writes one
   stretch of the file through a bounded buffer, and the executor moves the stretches to or from the
   pencils. Functions are collective unless they say otherwise. */
#ifndef PENCIL_STRETCHES_H
#define PENCIL_STRETCHES_H

#include "context.h"
#include "files/format.h"
#include "operations/load.h"

/* Bytes of all the arrays of one load or save. */
typedef struct {
    const pencil_observer *observer; /* may be NULL */
    int64_t done, total;
} FileProgress;

/* The other ranks open what rank 0 has opened or created, unless that failed. */
pencil_status share_file(Team *team, DataFile *file, pencil_status on_rank_0);

pencil_status load_stretches(const pencil_field *field, OpenArray *open, const Load *load,
                             FileProgress *progress);

/* `array` is the field's slice, and open->whole the same in the file. */
pencil_status save_stretches(const pencil_field *field, OpenArray *open, const Array *array,
                             FileProgress *progress);

/* Local. Tells the observer how far it has come. PENCIL_CANCELLED if that asks to stop. */
pencil_status report_progress(const FileProgress *progress);

/* Local. Of which file and which array in it a checked request means. */
uint64_t file_fingerprint(const pencil_file *file, uint64_t so_far);

#endif
