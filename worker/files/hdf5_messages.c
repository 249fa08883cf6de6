#include "hdf5_messages.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

bool hdf5_send(int socket, const void *bytes, int64_t count) {
    for (int64_t done = 0, part; done < count; done += part) {
        part = TEMP_FAILURE_RETRY(
            send(socket, (const char *)bytes + done, (size_t)(count - done), MSG_NOSIGNAL));
        if (part <= 0)
            return false;
    }
    return true;
}

bool hdf5_receive(int socket, void *bytes, int64_t count) {
    for (int64_t done = 0, part; done < count; done += part) {
        part = TEMP_FAILURE_RETRY(
            recv(socket, (char *)bytes + done, (size_t)(count - done), MSG_WAITALL));
        if (part <= 0)
            return false;
    }
    return true;
}
