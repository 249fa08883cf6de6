/* What an old file would lose if a fresh one with the items of a save took its place. */
#ifndef PENCIL_HDF5_LOSSES_H
#define PENCIL_HDF5_LOSSES_H

#include "driver.h"

/* Notes one of those items. */
void losses_expect(const Hdf5Item *item);

/* Names the first such thing, as in `the group "meta"`, or leaves `lost` empty. */
pencil_status losses_find(hid_t file, Phrase *lost);

#endif
