/* A basis as a file's attribute has it: an entry for each dimension of the array, as in
   "fourier backward, points, halved backward 64". That is the kind, the norm of modes, and the real
   points of halved ones. */
#ifndef PENCIL_BASIS_TEXT_H
#define PENCIL_BASIS_TEXT_H

#include "base/phrase.h"
#include "pencil_types.h"

#define BASIS_ATTRIBUTE "pencil_basis"

Phrase basis_to_text(const pencil_basis bases[], int count);

/* False unless the text has `count` sound entries. */
bool basis_from_text(const char *text, pencil_basis bases[], int count);

#endif
