/* Files through pencil.h, read back by the test's own arithmetic. */
#include "pencil_tests.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

enum { POINTS = 37 * 22 * 19 };

static char folder[] = "/tmp/pencil-test-XXXXXX";

static void enter_new_folder(void) {
    EXPECT(world_rank != 0 || mkdtemp(strcpy(folder, "/tmp/pencil-test-XXXXXX")));
    MPI_Bcast(folder, sizeof folder, MPI_CHAR, 0, MPI_COMM_WORLD);
}

static const char *in_folder(const char *name) {
    static char path[sizeof folder + 16];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return path;
}

static void remove_with_folder(const char *name) {
    MPI_Barrier(MPI_COMM_WORLD);
    EXPECT(world_rank != 0 || (unlink(in_folder(name)) == 0 && rmdir(folder) == 0));
}

static pencil_field *indices(void) {
    pencil_field *field;
    OK(pencil_field_create(
        grid, &(pencil_field_settings){.dtype = I32, .axis = 1, .halo = {1, 1, 1}}, &field));
    OK(pencil_fill(field, &INDEX));
    return field;
}

static void expect_counting_up(const char *path) {
    static int32_t values[POINTS + 1];
    FILE *file = fopen(path, "re");
    EXPECT(file && fread(values, sizeof *values, POINTS + 1, file) == POINTS);
    fclose(file);
    for (int i = 0; i < POINTS; i++)
        EXPECT(values[i] == i);
}

void files_of_every_format_load_into_wrapped_fields(void) {
    start((pencil_context_options){0});
    pencil_field *saved = indices(), *loaded;
    pencil_field_settings settings = {.dtype = I32, .axis = 2};
    void *data = device_alloc(POINTS * sizeof(int32_t), false);
    OK(pencil_field_wrap(grid, &settings, data, &loaded));
    for (pencil_format format = PENCIL_FORMAT_NPY; format <= PENCIL_FORMAT_FORTRAN; format++) {
        enter_new_folder();
        pencil_file file = {.path = in_folder("u"), .array.format = format};
        pencil_file_report report;
        OK(pencil_save(saved, &file, NULL, &report));
        EXPECT(report.bytes == POINTS * sizeof(int32_t));
        if (format == PENCIL_FORMAT_RAW)
            expect_counting_up(file.path);
        int64_t gdims[3];
        pencil_dtype dtype;
        bool states_shape = format == PENCIL_FORMAT_NPY || format == PENCIL_FORMAT_HDF5;
        EXPECT((pencil_file_describe(&file, gdims, &dtype) == PENCIL_OK) == states_shape);
        EXPECT(!states_shape || (gdims[0] == 37 && gdims[2] == 19 && dtype.scalar == PENCIL_I32));
        OK(pencil_fill(loaded, &(pencil_pattern){.kind = PENCIL_PATTERN_CONSTANT}));
        OK(pencil_load(loaded, &file, NULL, NULL));
        expect_indices(loaded);
        remove_with_folder("u");
    }
    pencil_field_destroy(loaded);
    pencil_field_destroy(saved);
    device_free(data);
    stop();
}

static bool cancel_on_last_rank(void *user, int64_t done, int64_t total) {
    (void)user, (void)done, (void)total;
    return world_rank != world_size - 1;
}

void a_files_failure_is_the_same_on_all_ranks(void) {
    start((pencil_context_options){0});
    pencil_field *field = indices();
    enter_new_folder();
    pencil_file file = {.path = "u", .root = folder};
    EXPECT(pencil_load(field, &file, NULL, NULL) == PENCIL_FILE_NOT_FOUND);
    OK(pencil_save(field, &file, NULL, NULL));
    OK(pencil_fill(field, &(pencil_pattern){.kind = PENCIL_PATTERN_CONSTANT}));
    pencil_observer observer = {.on_progress = cancel_on_last_rank};
    EXPECT(pencil_save(field, &file, &observer, NULL) == PENCIL_CANCELLED);
    expect_counting_up(in_folder("u"));
    file.array.big_endian = world_rank == 1;
    EXPECT(pencil_load(field, &file, NULL, NULL) == PENCIL_INVALID);
    EXPECT(pencil_load(field, world_rank == 1 ? NULL : &file, NULL, NULL) == PENCIL_INVALID);
    file = (pencil_file){.path = "u", .root = folder, .offset = 4};
    EXPECT(pencil_load(field, &file, NULL, NULL) == PENCIL_ARRAY_MISMATCH);
    file.path = "../u";
    EXPECT(pencil_save(field, &file, NULL, NULL) == PENCIL_PATH_FORBIDDEN);
    remove_with_folder("u");
    pencil_field_destroy(field);
    stop();
}

/* Counts this rank's descriptors of a save's temporary file. It fails if one is readable, through
   which NFS would write whole pages, over the bytes of other nodes' ranks. */
static bool count_descriptors(void *count, int64_t done, int64_t total) {
    for (int descriptor = 0; done < total && descriptor < 1024; descriptor++) {
        char link[32], target[PATH_MAX] = "";
        snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
        if (readlink(link, target, sizeof target - 1) > 0 && strstr(target, "/.pencild-")) {
            EXPECT((fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_WRONLY);
            ++*(int *)count;
        }
    }
    return true;
}

void ranks_write_through_descriptors_that_cannot_read(void) {
    start((pencil_context_options){0});
    pencil_field *field = indices();
    for (pencil_format format = PENCIL_FORMAT_NPY; format <= PENCIL_FORMAT_FORTRAN; format++) {
        enter_new_folder();
        int count = 0;
        pencil_observer observer = {.user = &count, .on_progress = count_descriptors};
        OK(pencil_save(field, &(pencil_file){.path = in_folder("u"), .array.format = format},
                       &observer, NULL));
        EXPECT(count > 0);
        remove_with_folder("u");
    }
    pencil_field_destroy(field);
    stop();
}

static bool write_as_a_solver(void *path, int64_t done, int64_t total) {
    if (world_rank == 0 && done < total) {
        FILE *file = fopen(path, "we");
        EXPECT(file && fputs("checkpoint", file) >= 0 && fclose(file) == 0);
    }
    return true;
}

void a_file_written_during_a_save_stays(void) {
    start((pencil_context_options){0});
    pencil_field *field = indices();
    enter_new_folder();
    pencil_file file = {.path = in_folder("u")};
    pencil_observer observer = {.user = (void *)file.path, .on_progress = write_as_a_solver};
    EXPECT(pencil_save(field, &file, &observer, NULL) == PENCIL_INVALID);
    EXPECT(strstr(pencil_last_error()->message, "another program"));
    struct stat facts;
    EXPECT(stat(file.path, &facts) == 0 && facts.st_size == strlen("checkpoint"));
    MPI_Barrier(MPI_COMM_WORLD);
    file.overwrite = true;
    OK(pencil_save(field, &file, &observer, NULL));
    expect_counting_up(file.path);
    remove_with_folder("u");
    pencil_field_destroy(field);
    stop();
}

static void put_words(FILE *file, const uint32_t *words, int count) {
    for (int i = 0; i < count; i++)
        EXPECT(fwrite(&(uint32_t){htonl(words[i])}, sizeof *words, 1, file) == 1);
}

/* Classic NetCDF, from its specification: x(x) is 0, 2, 4 and so on, t(t) is 5 and 6, and
   u(t, z, y, x) is zeros and then the points' indices. All are of its type 4, which is int. */
static void write_series(const char *path) {
    enum { HEADER = 4 * 50, RECORDS = HEADER + 4 * 37 };
#define NAME(letter) 1, (uint32_t)(letter) << 24
    /* clang-format off */
    const uint32_t header[] = {
        0x43444601, 2,
        10, 4, NAME('t'), 0, NAME('z'), 19, NAME('y'), 22, NAME('x'), 37,
        0, 0,
        11, 3,
        NAME('x'), 1, 3, 0, 0, 4, 4 * 37, HEADER,
        NAME('t'), 1, 0, 0, 0, 4, 4, RECORDS,
        NAME('u'), 4, 0, 1, 2, 3, 0, 0, 4, 4 * POINTS, RECORDS + 4};
    /* clang-format on */
    _Static_assert(sizeof header == HEADER, "the offsets count the header");
    FILE *file = fopen(path, "we");
    EXPECT(file);
    put_words(file, header, HEADER / 4);
    for (uint32_t x = 0; x < 37; x++)
        put_words(file, &(uint32_t){2 * x}, 1);
    for (uint32_t step = 0; step < 2; step++) {
        put_words(file, &(uint32_t){5 + step}, 1);
        for (uint32_t i = 0; i < POINTS; i++)
            put_words(file, &(uint32_t){step * i}, 1);
    }
    EXPECT(fclose(file) == 0);
}

/* Keeps its length, so that only the time of the change can show it. */
static bool rewrite_series(void *path, int64_t done, int64_t total) {
    if (world_rank == 0 && done < total)
        write_series(path);
    MPI_Barrier(MPI_COMM_WORLD);
    return true;
}

void a_step_of_a_series_loads_unless_it_is_rewritten(void) {
    start((pencil_context_options){0});
    pencil_field *field = indices();
    enter_new_folder();
    pencil_file file = {.path = in_folder("series")};
    if (world_rank == 0) {
        write_series(file.path);
        EXPECT(utimes(file.path, (struct timeval[2]){0}) == 0);
    }
    OK(pencil_fill(field, &(pencil_pattern){.kind = PENCIL_PATTERN_CONSTANT}));
    EXPECT(pencil_load(field, &file, NULL, NULL) == PENCIL_INVALID);
    EXPECT(strstr(pencil_last_error()->message, "2 steps"));
    file.has_step = true;
    file.step = -1;
    OK(pencil_load(field, &file, NULL, NULL));
    expect_indices(field);

    pencil_file box = file;
    box.array.slice = (pencil_slice){.start = {1}, .stride = {3}};
    pencil_file_facts facts;
    OK(pencil_file_inspect(&box, &facts));
    EXPECT(facts.gdims[0] == 12 && facts.gdims[2] == 19 && facts.dtype.scalar == PENCIL_I32);
    EXPECT(facts.steps == 2 && facts.has_time && facts.time == 6);
    EXPECT(facts.coordinates[0][0] == 2 && facts.coordinates[0][11] == 68 && !facts.coordinates[1]);
    pencil_file_facts_free(&facts);

    pencil_observer observer = {.user = (void *)file.path, .on_progress = rewrite_series};
    EXPECT(pencil_load(field, &file, &observer, NULL) == PENCIL_INVALID);
    EXPECT(strstr(pencil_last_error()->message, "changed"));
    remove_with_folder("series");
    pencil_field_destroy(field);
    stop();
}
