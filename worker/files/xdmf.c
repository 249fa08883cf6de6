#include "xdmf.h"

#include "base/names.h"
#include "elements/dtype.h"
#include "xdmf_losses.h"

#include <inttypes.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void print_escaped(FILE *out, const char *text) {
    for (; *text; text++)
        if (strchr("&<>\"", *text))
            fprintf(out, "&#%d;", *text);
        else
            fputc(*text, out);
}

/* Finds the first array that has coordinates along the axis. False if two differ in theirs. */
static bool find_coordinates(const Contents *contents, int dim, const SavedArray **placed) {
    *placed = contents->arrays;
    for (int i = 1; i < contents->count; i++) {
        const SavedArray *saved = &contents->arrays[i];
        if (!saved->coordinates[dim].first)
            continue;
        if (!(*placed)->coordinates[dim].first)
            *placed = saved;
        for (int64_t n = 0; n < saved->array.slice.count[dim]; n++)
            if (saved_coordinate(saved, dim, n) != saved_coordinate(*placed, dim, n))
                return false;
    }
    return true;
}

static void print_coordinates(FILE *out, const Contents *contents, int dim) {
    const SavedArray *placed, indices = {.array = contents->arrays->array};
    if (!find_coordinates(contents, dim, &placed))
        placed = &indices;
    int64_t count = indices.array.slice.count[dim];
    fprintf(out,
            "        <DataItem Format=\"XML\" NumberType=\"Float\" Precision=\"8\" "
            "Dimensions=\"%" PRId64 "\">",
            count);
    for (int64_t i = 0; i < count; i++)
        fprintf(out, "%s%.17g", i % 8 == 0 ? "\n          " : " ",
                saved_coordinate(placed, dim, i));
    fputs("\n        </DataItem>\n", out);
}

/* VTK trims spaces from both ends of a reference, and takes bytes beyond ASCII for spaces. */
static bool would_be_trimmed(char letter) {
    return (signed char)letter <= ' ';
}

static void print_dimensions(FILE *out, const Slice *slice) {
    fprintf(out, "Dimensions=\"%" PRId64 " %" PRId64 " %" PRId64, slice->count[2], slice->count[1],
            slice->count[0]);
}

static const char *number_type(pencil_scalar scalar) {
    if (scalar_bytes(scalar) == 1)
        return scalar == PENCIL_I8 ? "Char" : "UChar";
    if (scalar_kind(scalar) == 'f')
        return "Float";
    if (scalar_bytes(scalar) == 2)
        return scalar == PENCIL_I16 ? "Short" : "UShort";
    return scalar_kind(scalar) == 'i' ? "Int" : "UInt";
}

static void print_attribute(FILE *out, const DataFile *data, const Contents *contents, int index) {
    const SavedArray *saved = &contents->arrays[index];
    pencil_dtype dtype = saved->array.dtype;
    const char *dataset = saved->name + strspn(saved->name, "/");
    fputs("      <Attribute Name=\"", out);
    print_escaped(out, dataset);
    fprintf(out, "\" AttributeType=\"%s\" Center=\"Node\">\n",
            dtype.lanes > 1 ? "Vector" : "Scalar");
    fprintf(out, "        <DataItem NumberType=\"%s\" Precision=\"%d\" ", number_type(dtype.scalar),
            scalar_bytes(dtype.scalar));
    print_dimensions(out, &saved->array.slice);
    if (dtype.lanes > 1)
        fprintf(out, " %d", dtype.lanes);
    bool is_hdf5 = contents->request->array.format == PENCIL_FORMAT_HDF5;
    if (is_hdf5)
        fputs("\" Format=\"HDF\">", out);
    else
        fprintf(out, "\" Format=\"Binary\" Endian=\"%s\" Seek=\"%" PRId64 "\">",
                saved->array.big_endian ? "Big" : "Little", contents->stored[index].start);
    fputs(would_be_trimmed(*data_file_name(data)) ? "./" : "", out);
    print_escaped(out, data_file_name(data));
    if (is_hdf5) {
        fputs(":/", out);
        print_escaped(out, dataset);
        fputs(would_be_trimmed(dataset[strlen(dataset) - 1]) ? "/" : "", out);
    }
    fputs("</DataItem>\n      </Attribute>\n", out);
}

static void print_document(FILE *out, const DataFile *data, const Contents *contents) {
    const Slice *slice = &contents->arrays->array.slice;
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<Xdmf Version=\"2.0\">\n  <Domain>\n"
          "    <Grid Name=\"grid\" GridType=\"Uniform\">\n",
          out);
    const SavedArray *timed = shared_time(contents->arrays, contents->count);
    if (timed)
        fprintf(out, "      <Time Value=\"%.17g\"/>\n", timed->time);
    fputs("      <Topology TopologyType=\"3DRectMesh\" ", out);
    print_dimensions(out, slice);
    fputs("\"/>\n      <Geometry GeometryType=\"VXVYVZ\">\n", out);
    for (int dim = 0; dim < 3; dim++)
        print_coordinates(out, contents, dim);
    fputs("      </Geometry>\n", out);
    for (int i = 0; i < contents->count; i++)
        print_attribute(out, data, contents, i);
    fputs("    </Grid>\n  </Domain>\n</Xdmf>\n", out);
}

/* In the C locale, since the library's caller may have one with a decimal comma. */
static pencil_status compose(const DataFile *data, const Contents *contents, char **text,
                             size_t *length) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    FILE *out = plain ? open_memstream(text, length) : NULL;
    bool is_whole = false;
    if (out) {
        locale_t callers = uselocale(plain);
        print_document(out, data, contents);
        uselocale(callers);
        is_whole = !ferror(out);
        is_whole = fclose(out) == 0 && is_whole;
    }
    if (plain)
        freelocale(plain);
    return is_whole ? PENCIL_OK : FAIL(PENCIL_NO_MEMORY, "no memory is left for the XDMF file");
}

/* XML has no control characters, and no way to quote one. */
static bool is_xml_text(const char *text) {
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL), callers = uselocale(utf8);
    bool is_sound = mbstowcs(NULL, text, 0) != (size_t)-1;
    uselocale(callers);
    if (utf8)
        freelocale(utf8);
    for (const char *letter = text; *letter; letter++)
        is_sound = is_sound && (unsigned char)*letter >= ' ';
    return is_sound && !strstr(text, "\xef\xbf\xbe") && !strstr(text, "\xef\xbf\xbf");
}

/* XDMF puts a colon between a file and its dataset, and has no way to quote one either. */
static pencil_status check_names(const DataFile *data, const Contents *contents) {
    bool is_hdf5 = contents->request->array.format == PENCIL_FORMAT_HDF5;
    for (int i = -1; i < contents->count; i++) {
        const char *name = i < 0 ? data_file_name(data) : contents->arrays[i].name;
        if (!is_xml_text(name))
            return FAIL_PARAM("xdmf",
                              "XDMF cannot refer to the %s; use a name in UTF-8 without control "
                              "characters",
                              i < 0 ? "file" : "dataset");
        if (is_hdf5 && strchr(name, ':'))
            return FAIL_PARAM("xdmf", "XDMF cannot refer to \"%.200s\"; use a name without a colon",
                              name);
    }
    const char *file = data_file_name(data);
    if (!is_hdf5 && would_be_trimmed(file[strlen(file) - 1]))
        return FAIL_PARAM("xdmf", "VTK would drop the last letter of \"%.200s\"; add a suffix",
                          file);
    return PENCIL_OK;
}

/* A suffix that is a number, as in u.0001, is part of the name. */
static const char *end_of_stem(const char *name) {
    const char *suffix = strrchr(name + 1, '.');
    bool is_number = suffix && suffix[1] && !suffix[1 + strspn(suffix + 1, "0123456789")];
    return suffix && !is_number ? suffix : name + strlen(name);
}

pencil_status xdmf_write(const DataFile *data, const Contents *contents, Replacement *xdmf,
                         Phrase *warning) {
    if (contents->stored->subrecord_bytes > 0)
        return FAIL_PARAM("xdmf",
                          "XDMF cannot skip the markers inside a record of more than 2 GiB; "
                          "save to an HDF5 or raw file");
    TRY(check_names(data, contents));
    char path[MAX_PATH_BYTES + 8];
    snprintf(path, sizeof path, "%s%.*s.xmf", data->root ? "" : "/",
             (int)(end_of_stem(data_file_name(data)) - data->is.path), data->is.path);
    TRY(replacement_open(xdmf, path));
    if (xdmf->file.is_linked || strcmp(xdmf->file.is.path, data->is.path) == 0)
        return FAIL_PARAM("xdmf",
                          "%.200s is a link or the data's own file; save under another name", path);
    for (int dim = 0; dim < 3; dim++)
        if (!find_coordinates(contents, dim, &(const SavedArray *){0}))
            phrase_append(warning, "The fields' coordinates along %s differ, so XDMF has indices. ",
                          AXIS_NAMES[dim]);
    FREED char *text = NULL;
    size_t length = 0;
    TRY(compose(data, contents, &text, &length));
    if (replacement_is_guarded(xdmf))
        TRY(xdmf_check_nothing_lost(xdmf, text));
    TRY(data_file_create(&xdmf->file, (int64_t)length));
    TRY(data_file_write(&xdmf->file, text, (int64_t)length, 0));
    return data_file_sync(&xdmf->file);
}
