/* A load's or save's arguments as a command's payload: the record below, and after it all that its
   pointers lead to. */
#ifndef PENCIL_FILE_PAYLOAD_H
#define PENCIL_FILE_PAYLOAD_H

#include "command.h"

typedef struct {
    pencil_file file;
    int count; /* of the fields that are saved */
    const char *names[PENCIL_MAX_SAVED_FIELDS];
} FilePayload;

/* The payload's data is for the caller to free. */
pencil_status file_payload_pack(const FilePayload *arguments, Payload *payload);

/* In place, in this rank's copy. */
const FilePayload *file_payload_unpack(void *data);

#endif
