/* A request from its headers to its line in the log: access, route, body, handler, reply. These are
   libmicrohttpd's callbacks, and run on the connection's own thread, where they may block. */
#ifndef PENCILD_LIFECYCLE_H
#define PENCILD_LIFECYCLE_H

#include <microhttpd.h>

enum MHD_Result lifecycle_step(void *site, struct MHD_Connection *connection, const char *path,
                               const char *method, const char *version, const char *bytes,
                               size_t *length, void **state);

void lifecycle_end(void *site, struct MHD_Connection *connection, void **state,
                   enum MHD_RequestTerminationCode how);

#endif
