#include "modes.h"

#include "elements/dtype.h"
#include "geometry/basis_kinds.h"
#include "geometry/description.h"

/* A real field's Fourier transform halves x. If x is not transformed so, Hartley's modes take the
   place of Fourier's, which would double the field. One point is its own Fourier mode. */
static Fft choose_fft(const pencil_field *field, const pencil_basis_kind kinds[3],
                      pencil_basis basis[3]) {
    bool is_real = scalar_kind(field->settings.dtype.scalar) != 'c';
    Fft fft = {0};
    for (int dim = 0; dim < 3; dim++) {
        pencil_basis_kind kind = kinds[dim];
        int64_t points = field->grid.gdims[dim];
        basis[dim] = field->basis[dim];
        if (!kind || basis[dim].kind || (kind == PENCIL_BASIS_FOURIER && points == 1))
            continue;
        if (kind == PENCIL_BASIS_FOURIER && is_real && fft.real_nx == 0)
            kind = dim == 0 ? PENCIL_BASIS_HALVED : BASIS_HARTLEY;
        basis[dim] = (pencil_basis){.kind = kind};
        fft.axes[dim] = true;
        if (kind_is_cosine(kind))
            fft.cosines[dim] = kind;
        if (kind == PENCIL_BASIS_HALVED)
            fft.real_nx = basis[dim].real_points = points;
    }
    return fft;
}

Modes modes_of(const pencil_field *field, const pencil_basis_kind kinds[3]) {
    Modes modes = {.gain = 1};
    Fft fft = choose_fft(field, kinds, modes.basis);
    pencil_description description = field_description(field);
    description_points(&description, modes.points);
    if (fft.axes[0] || fft.axes[1] || fft.axes[2])
        passes_add_fft(&modes.passes, &fft, &description);
    for (int dim = 0; dim < 3; dim++)
        if (fft.axes[dim])
            modes.gain *= (double)kind_gain(modes.basis[dim].kind, modes.points[dim]);
    return modes;
}
