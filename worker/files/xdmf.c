#include "xdmf.h"

#include "elements/dtype.h"
#include "operations/save.h"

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

static void print_coordinates(FILE *out, const pencil_file *request, const Slice *slice, int dim) {
    fprintf(out,
            "        <DataItem Format=\"XML\" NumberType=\"Float\" Precision=\"8\" "
            "Dimensions=\"%" PRId64 "\">",
            slice->count[dim]);
    const double *given = request->coordinates[dim];
    bool are_sliced = request->coordinate_counts[dim] == slice->count[dim];
    for (int64_t i = 0; i < slice->count[dim]; i++) {
        int64_t point = slice->start[dim] + i * slice->stride[dim];
        fprintf(out, "%s%.17g", i % 8 == 0 ? "\n          " : " ",
                given ? given[are_sliced ? i : point] : (double)point);
    }
    fputs("\n        </DataItem>\n", out);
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
    print_escaped(out, data_file_name(data));
    if (is_hdf5) {
        fputs(":/", out);
        print_escaped(out, dataset);
    }
    fputs("</DataItem>\n      </Attribute>\n", out);
}

static void print_document(FILE *out, const DataFile *data, const Contents *contents) {
    const Slice *slice = &contents->arrays->array.slice;
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<Xdmf Version=\"2.0\">\n  <Domain>\n"
          "    <Grid Name=\"grid\" GridType=\"Uniform\">\n      <Topology "
          "TopologyType=\"3DRectMesh\" ",
          out);
    print_dimensions(out, slice);
    fputs("\"/>\n      <Geometry GeometryType=\"VXVYVZ\">\n", out);
    for (int dim = 0; dim < 3; dim++)
        print_coordinates(out, contents->request, slice, dim);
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

/* XDMF puts a colon between a file and its dataset, and has no way to quote one. */
static pencil_status check_names(const DataFile *data, const Contents *contents) {
    bool is_hdf5 = contents->request->array.format == PENCIL_FORMAT_HDF5;
    for (int i = -1; is_hdf5 && i < contents->count; i++) {
        const char *name = i < 0 ? data_file_name(data) : contents->arrays[i].name;
        if (strchr(name, ':'))
            return FAIL_PARAM("xdmf", "XDMF cannot refer to \"%.200s\"; use a name without a colon",
                              name);
    }
    return PENCIL_OK;
}

pencil_status xdmf_write(const DataFile *data, const Contents *contents, DataFile *xdmf) {
    if (contents->stored->subrecord_bytes > 0)
        return FAIL_PARAM("xdmf",
                          "XDMF cannot skip the markers inside a record of more than 2 GiB; "
                          "save to an HDF5 or raw file");
    TRY(check_names(data, contents));
    const char *name = data_file_name(data), *suffix = strrchr(name + 1, '.');
    char path[MAX_PATH_BYTES + 8];
    snprintf(path, sizeof path, "%s%.*s.xmf", data->root ? "" : "/",
             (int)((suffix ? suffix : name + strlen(name)) - data->is.path), data->is.path);
    TRY(data_file_find(xdmf, path));
    if (xdmf->is_linked || strcmp(xdmf->is.path, data->is.path) == 0)
        return FAIL_PARAM("xdmf",
                          "%.200s is a link or the data's own file; save under another name", path);
    char *text = NULL;
    size_t length = 0;
    pencil_status status = compose(data, contents, &text, &length);
    if (status == PENCIL_OK)
        status = data_file_create(xdmf, (int64_t)length);
    if (status == PENCIL_OK)
        status = data_file_write(xdmf, text, (int64_t)length, 0);
    free(text);
    return status == PENCIL_OK ? data_file_sync(xdmf) : status;
}
