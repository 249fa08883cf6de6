#include "xdmf_losses.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LONGEST_LINE_BYTES = 8192 }; /* beyond any that a save writes */

/* In place: without the values that may differ from one save of a request to the next. */
static void drop_varying_values(char *text) {
    static const char *const KEYS[] = {" Dimensions=\"",    " NumberType=\"", " Precision=\"",
                                       " AttributeType=\"", " Endian=\"",     "<Time Value=\""};
    for (int i = 0; i < COUNT_OF(KEYS); i++)
        for (char *value = text; (value = strstr(value, KEYS[i]));) {
            value += strlen(KEYS[i]);
            const char *end = strchrnul(value, '"');
            memmove(value, end, strlen(end) + 1);
        }
}

static bool is_renewed(const char *line, const char *outline) {
    if (!line[strspn(line, " 0123456789.e+-\n")] || strcmp(line, "      <Time Value=\"\"/>\n") == 0)
        return true;
    for (const char *found = outline; (found = strstr(found, line)); found++)
        if (found == outline || found[-1] == '\n')
            return true;
    return false;
}

static pencil_status check_lines(const Replacement *xdmf, FILE *old, const char *outline) {
    char line[LONGEST_LINE_BYTES];
    bool has_markup = false;
    for (int number = 1; fgets(line, sizeof line, old); number++) {
        drop_varying_values(line);
        has_markup = has_markup || line[0] == '<';
        if (!has_markup || !is_renewed(line, outline))
            return refuse_loss(
                xdmf, "a description of other data, or text by hand, from line %d on", number);
    }
    return ferror(old) ? data_file_fail(&xdmf->old, "read") : PENCIL_OK;
}

pencil_status xdmf_check_nothing_lost(const Replacement *xdmf, const char *text) {
    char *outline = strdup(text);
    int descriptor = outline ? dup(xdmf->old.descriptor) : -1;
    FILE *old = descriptor >= 0 ? fdopen(descriptor, "r") : NULL;
    pencil_status status = old ? PENCIL_OK : data_file_fail(&xdmf->old, "read");
    if (old) {
        drop_varying_values(outline);
        status = check_lines(xdmf, old, outline);
        fclose(old);
    } else if (descriptor >= 0) {
        close(descriptor);
    }
    free(outline);
    return status;
}
