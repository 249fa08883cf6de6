#include "http/range.h"

#include "base/integers.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

/* -1 where there is none. */
static int64_t take_number(char **text) {
    return isdigit((unsigned char)**text) ? strtoll(*text, text, 10) : -1;
}

bool range_parse(const char *header, int64_t length, ByteRange *range) {
    if (!header || strncasecmp(header, "bytes=", 6) != 0)
        return false;
    char *text = (char *)header + 6;
    int64_t first = take_number(&text);
    if (*text++ != '-')
        return false;
    int64_t last = take_number(&text);
    if (*text != '\0' || (first < 0 && last < 0) || (last >= 0 && last < first))
        return false;
    if (first < 0)
        *range = (ByteRange){max64(length - last, 0), length, false};
    else
        *range = (ByteRange){first, last < 0 ? length : min64(last, length - 1) + 1, last < 0};
    return true;
}
