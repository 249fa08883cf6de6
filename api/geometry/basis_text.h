/* A field's basis as a file's attribute has it: "x: halved ortho 64, y: fourier ortho, z: points".
   Each axis has its kind, the norm of modes, and the real points of halved ones. */
#ifndef PENCIL_BASIS_TEXT_H
#define PENCIL_BASIS_TEXT_H

#include "base/phrase.h"
#include "pencil_types.h"

#define BASIS_ATTRIBUTE "pencil_basis"

Phrase basis_to_text(const pencil_basis basis[3]);

/* False unless the text is as basis_to_text() writes it. */
bool basis_from_text(const char *text, pencil_basis basis[3]);

#endif
