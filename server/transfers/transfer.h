/* Uploads and downloads, for HTTP threads. An upload fills a scratch field, which takes the real
   one's place only when every byte has come; a download reads a snapshot. So a client that stalls
   or breaks off changes nothing and sees no mixture. */
#ifndef PENCILD_TRANSFER_H
#define PENCILD_TRANSFER_H

#include "transfers/pump.h"
#include "transfers/resumption.h"

typedef struct {
    Dispatcher *dispatcher;
    Arena *arena;
    Resumptions *resumptions;
    int socket; /* the client's, to notice that it has left */
    Name field;
    Name grid;     /* for a field that an upload creates; may be empty */
    bool replaces; /* the upload makes the field anew */
    int rank;      /* whose buffer, or WHOLE_FIELD */
    pencil_array_options options;
} TransferRequest;

typedef struct Upload Upload;

/* `length` is what the client has announced, or negative. Close it even after a failure. */
pencil_status upload_open(const TransferRequest *request, int64_t length, Upload **opened);
pencil_status upload_write(Upload *upload, const char *bytes, int64_t length);
pencil_status upload_finish(Upload *upload, Field *field, bool *created, Phrase *warning);

/* Abandons it unless it was finished. Accepts NULL, and keeps the latest failure. */
void upload_close(Upload *upload);

typedef struct Download Download;

/* Close it even after a failure. */
pencil_status download_open(const TransferRequest *request, Download **opened);
int64_t download_length(const Download *download);

/* Changes whenever the field's values may have. */
uint64_t download_version(const Download *download);

/* Refuses unless the first `position` bytes that a client has must be of this version. */
pencil_status download_check_resumable(const Download *download, int64_t position);

/* Once, before reading: the bytes that are wanted. */
pencil_status download_begin(Download *download, int64_t first, int64_t end);

/* Gives the next `length` of them, which must not be more than are left. */
pencil_status download_read(Download *download, char *bytes, int64_t length);

/* Accepts NULL, and keeps the latest failure. */
void download_close(Download *download);

#endif
