#include "pencil_waves.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

double phase(const int64_t at[3]) {
    return 2 * M_PI *
           ((double)(WAVE[0] * at[0]) / 37 + (double)(WAVE[1] * at[1]) / 22 +
            (double)(WAVE[2] * at[2]) / 19);
}

double complex real_wave(const int64_t at[3]) {
    return 5 + 2 * cos(phase(at));
}

void visit(const pencil_field *field, Formula *formula, bool writes, bool margins_kept) {
    static double host[ROOM / sizeof(double)];
    pencil_field_settings settings;
    pencil_info info;
    void *data;
    OK(pencil_field_describe(field, &settings, &info, &data));
    int64_t lanes = settings.dtype.scalar == PENCIL_C128 ? 2 : 1;
    if (!writes)
        download(host, data, info.bytes);
    for (int64_t cell = 0; cell < info.size; cell++) {
        int64_t at[3], rest = cell;
        bool is_owned = true;
        for (int i = 0; i < 3; rest /= info.shape[info.order[i++]]) {
            int dim = info.order[i];
            int64_t local = rest % info.shape[dim] - settings.halo[dim];
            is_owned = is_owned && local >= 0 && local < info.count[dim];
            at[dim] = info.start[dim] + local;
        }
        double complex value = is_owned ? formula(at) : 1 + I;
        for (int lane = 0; lane < lanes; lane++) {
            double part = lane ? cimag(value) : creal(value);
            if (writes)
                host[lanes * cell + lane] = part;
            else if (is_owned || margins_kept)
                EXPECT(fabs(host[lanes * cell + lane] - part) < 1e-9);
        }
    }
    if (writes)
        upload(data, host, info.bytes);
}

pencil_field *wrap(const pencil_description *description, char *data) {
    pencil_grid *own;
    pencil_field *field;
    OK(pencil_grid_create(context, &description->grid, &own));
    OK(pencil_field_wrap(own, &description->settings, data, &field));
    pencil_grid_destroy(own);
    return field;
}

double complex complex_wave(const int64_t at[3]) {
    return 5 + cexp(I * phase(at));
}

double complex potential(const int64_t at[3]) {
    return -2 * cos(phase(at)) / 49;
}

void wrap_both(pencil_description signal, const pencil_fft_options *options, Placement placement,
               char *memory, pencil_field **from, pencil_field **to) {
    bool is_odd = world_rank == 1;
    signal.settings.padding[1] = placement == ODD_PADDING && is_odd;
    signal.settings.halo[0] = placement == HALOS;
    char *data = memory + (placement == ODD_ADDRESS && is_odd ? 8 : 0);
    *from = wrap(&signal, data);
    pencil_description result;
    OK(pencil_fft_result(*from, options, &result));
    *to = wrap(&result, placement == OVERLAPPING ? data + 256 : data + ROOM);
}
