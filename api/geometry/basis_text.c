#include "basis_text.h"

#include "base/names.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

Phrase basis_to_text(const pencil_basis basis[3]) {
    Phrase text = {""};
    for (int i = 0; i < 3; i++) {
        phrase_append(&text, "%s%s: %s", i > 0 ? ", " : "", AXIS_NAMES[i],
                      BASIS_NAMES[basis[i].kind]);
        if (basis[i].kind != PENCIL_BASIS_POINTS)
            phrase_append(&text, " %s", NORM_NAMES[basis[i].norm]);
        if (basis[i].kind == PENCIL_BASIS_HALVED)
            phrase_append(&text, " %" PRId64, basis[i].real_points);
    }
    return text;
}

bool basis_from_text(const char *text, pencil_basis basis[3]) {
    const char *entry = text;
    for (int i = 0; i < 3; i++) {
        char kind[16] = "", norm[16] = "backward", points[16] = "";
        (void)sscanf(entry, " %*c: %15[a-z1-4] %15[a-z] %15[0-9]", kind, norm, points);
        int kind_index = name_index(BASIS_NAMES, kind), norm_index = name_index(NORM_NAMES, norm);
        if (kind_index < 0 || norm_index < 0)
            return false;
        basis[i] = (pencil_basis){(pencil_basis_kind)kind_index, (pencil_norm)norm_index,
                                  strtoll(points, NULL, 10)};
        entry += strcspn(entry, ",");
        entry += *entry == ',';
    }
    return strcmp(basis_to_text(basis).text, text) == 0;
}
