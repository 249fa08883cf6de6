/* A movement whose boxes are read by a kernel of the operation's own, in place of the copy. It must
   have no messages. */
#ifndef PENCIL_SCRIPT_READING_H
#define PENCIL_SCRIPT_READING_H

#include "script.h"

/* Local. The kernel must write nothing that meets `from`. */
pencil_status script_read(Script *script, const MoveRequest *request, const pencil_field *from,
                          BoxReader *reader, const void *user);

/* Where a reader's box would have gone, in bytes from the start of the movement's destination. */
int64_t unwritten_offset(const BoxCopy *box);

#endif
