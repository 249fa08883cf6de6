/* A device's FFT plans, each shared by all that hold one of its shape. */
#include "base/failure.h"
#include "cosine.h"

#include <stdlib.h>
#include <string.h>

static int64_t largest_prime_factor(int64_t n) {
    int64_t factor = 2;
    while (factor * factor <= n)
        if (n % factor == 0)
            n /= factor;
        else
            factor++;
    return n;
}

/* Twiddle factors take up to one line. A large prime factor is transformed by convolution, whose
   tables and buffers were seen to take FFTW up to 6.5 complex numbers for each of its points. */
static int64_t line_numbers(int64_t length) {
    return length * 5 / 4 + 7 * largest_prime_factor(length);
}

int64_t fft_plan_bytes(const FftShape *shape) {
    enum { BOOKKEEPING_BYTES = 16 << 10 };
    int64_t numbers = 0, table_bytes = 0;
    for (int dim = shape->first; dim < shape->first + shape->rank; dim++)
        numbers += line_numbers(shape->count[dim]);
    for (int dim = 0; dim < 3; dim++) {
        if (!shape->cosines[dim])
            continue;
        int64_t length = cosine_axis(shape, dim).length;
        numbers += line_numbers(length);
        table_bytes += cosine_table_bytes(length);
    }
    return BOOKKEEPING_BYTES + table_bytes + numbers * (shape->is_double ? 16 : 8);
}

FftPlan *fft_plan_share(Device *device, const FftShape *shape) {
    FftPlan *plan = device->fft_plans;
    while (plan && memcmp(&plan->shape, shape, sizeof *shape) != 0)
        plan = plan->next;
    if (plan)
        plan->holders++;
    return plan;
}

pencil_status fft_plan_create(Device *device, const FftShape *shape, FftPlan **plan) {
    FftPlan made = {.shape = *shape, .holders = 1, .next = device->fft_plans};
    TRY(device->fourier->load((char[32]){0}));
    TRY(device->fourier->plan(&made));
    *plan = malloc(sizeof made);
    if (!*plan) {
        device->fourier->destroy(&made);
        return FAIL_NO_MEMORY("an FFT's plan", sizeof made, -1);
    }
    **plan = made;
    device->fft_plans = *plan;
    device->fft_plan_bytes += fft_plan_bytes(shape);
    return PENCIL_OK;
}

void fft_plan_release(Device *device, FftPlan *plan) {
    if (!plan || --plan->holders > 0)
        return;
    FftPlan **link = &device->fft_plans;
    while (*link != plan)
        link = &(*link)->next;
    *link = plan->next;
    device->fft_plan_bytes -= fft_plan_bytes(&plan->shape);
    device->fourier->destroy(plan);
    free(plan);
}
