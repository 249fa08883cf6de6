/* Each device keeps its latest FFT plans. */
#include "base/failure.h"
#include "cosine.h"

#include <stdlib.h>
#include <string.h>

enum { CACHED_FFT_PLANS = 16 };

struct FftCache {
    FftPlan plans[CACHED_FFT_PLANS]; /* the latest first */
    int count;
    int64_t bytes;
};

static pencil_status open_cache(Device *device) {
    char version[32];
    TRY(device->fourier->load(version));
    device->ffts = calloc(1, sizeof *device->ffts);
    return device->ffts ? PENCIL_OK : FAIL_NO_MEMORY("FFT plans", sizeof *device->ffts, -1);
}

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

static int find_plan(const FftCache *cache, const FftShape *shape) {
    int at = 0;
    while (at < cache->count && memcmp(&cache->plans[at].shape, shape, sizeof *shape) != 0)
        at++;
    return at;
}

bool fft_plan_is_cached(const Device *device, const FftShape *shape) {
    return device->ffts && find_plan(device->ffts, shape) < device->ffts->count;
}

static void drop_oldest(Device *device) {
    FftPlan *plan = &device->ffts->plans[--device->ffts->count];
    device->ffts->bytes -= fft_plan_bytes(&plan->shape);
    device->fourier->destroy(plan);
}

pencil_status fft_plan_get(Device *device, const FftShape *shape, const FftPlan **plan) {
    if (!device->ffts)
        TRY(open_cache(device));
    FftCache *cache = device->ffts;
    int at = find_plan(cache, shape);
    FftPlan found = at < cache->count ? cache->plans[at] : (FftPlan){.shape = *shape};
    if (at == cache->count) {
        TRY(device->fourier->plan(&found));
        if (cache->count == CACHED_FFT_PLANS)
            drop_oldest(device);
        at = cache->count++;
        cache->bytes += fft_plan_bytes(shape);
    }
    memmove(&cache->plans[1], &cache->plans[0], at * sizeof found);
    cache->plans[0] = found;
    *plan = &cache->plans[0];
    return PENCIL_OK;
}

int64_t fft_plans_bytes(const Device *device) {
    return device->ffts ? device->ffts->bytes : 0;
}

void fft_plans_trim(Device *device, const FftPlan *kept) {
    while (device->ffts && device->ffts->count > (kept != NULL))
        drop_oldest(device);
}

void fft_plans_clear(Device *device) {
    fft_plans_trim(device, NULL);
    free(device->ffts);
    device->ffts = NULL;
}
