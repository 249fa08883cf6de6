#include "dynamic_library.h"

#include "base/failure.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

pencil_status load_library(const char *soname, const char *built_folder, const Symbol *symbols) {
    void *library = dlopen(soname, RTLD_NOW);
    if (!library)
        record_failure(PENCIL_UNAVAILABLE, "", "%s; put its folder in LD_LIBRARY_PATH", dlerror());
    if (!library && built_folder) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", built_folder, soname);
        library = dlopen(path, RTLD_NOW);
    }
    if (!library)
        return PENCIL_UNAVAILABLE;
    for (; symbols->name; symbols++) {
        void *address = dlsym(library, symbols->name);
        if (!address)
            return FAIL(PENCIL_UNAVAILABLE, "this %s is too old: it has no %s", soname,
                        symbols->name);
        memcpy(symbols->pointer, &address, sizeof address);
    }
    return PENCIL_OK;
}
