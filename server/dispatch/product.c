#include "dispatch/product.h"

#include "geometry/decomposition.h"
#include "geometry/description.h"
#include "geometry/layout.h"

#include <string.h>

enum { LONGEST_STEM = MAX_NAME_LENGTH - 12 };

static bool has_points(const Grid *grid, const pencil_description *result) {
    return memcmp(grid->settings.gdims, result->grid.gdims, sizeof result->grid.gdims) == 0;
}

static pencil_status make_grid(Dispatcher *dispatcher, Name name, pencil_grid_settings settings,
                               Draft *draft) {
    TRY(grid_resolve(&settings, dispatcher->cluster->ranks));
    draft->field.grid =
        (Grid){.name = name, .id = dispatcher_new_id(dispatcher), .settings = settings};
    draft->has_new_grid = true;
    return catalog_reserve(&dispatcher->grids);
}

static pencil_grid_settings plain_grid(const Product *product) {
    const int64_t *gdims = product->description.grid.gdims;
    return (pencil_grid_settings){.gdims = {gdims[0], gdims[1], gdims[2]}};
}

static bool is_only_field_on(Dispatcher *dispatcher, ObjectId grid, ObjectId only) {
    bool is_on_it = false;
    for (Field field = {0}; catalog_next(&dispatcher->fields, field.name.text, &field);) {
        if (field.grid.id == grid && field.id != only)
            return false;
        is_on_it |= field.grid.id == grid;
    }
    return is_on_it;
}

/* The field's namesake has other points. It goes with the old field if that alone lies on it.
   Otherwise the new field takes the first of NAME.2, NAME.3... that is free or has its points. */
static pencil_status pass_namesake_grid(Dispatcher *dispatcher, const Product *product,
                                        Draft *draft) {
    Grid *grid = &draft->field.grid;
    if (is_only_field_on(dispatcher, grid->id, draft->replaces)) {
        draft->replaced_grid = grid->id;
        return make_grid(dispatcher, product->name, plain_grid(product), draft);
    }
    for (unsigned number = 2;; number++) {
        Name name;
        snprintf(name.text, sizeof name.text, "%.*s.%u", LONGEST_STEM, product->name.text, number);
        if (!catalog_find(&dispatcher->grids, name.text, grid))
            return make_grid(dispatcher, name, plain_grid(product), draft);
        if (has_points(grid, &product->description))
            return PENCIL_OK;
    }
}

static pencil_status take_namesake_grid(Dispatcher *dispatcher, const Product *product,
                                        Draft *draft) {
    const int64_t *gdims = product->description.grid.gdims;
    Grid *grid = &draft->field.grid;
    if (!catalog_find(&dispatcher->grids, product->name.text, grid))
        return make_grid(dispatcher, product->name, plain_grid(product), draft);
    if (has_points(grid, &product->description))
        return PENCIL_OK;
    if (product->is_anew)
        return pass_namesake_grid(dispatcher, product, draft);
    return REFUSE(PENCIL_ARRAY_MISMATCH, "shape",
                  "the new field has %s points, and the grid \"%s\" that it would go on has %s; "
                  "delete that grid, or use another name",
                  phrase_triple(gdims).text, product->name.text,
                  phrase_triple(grid->settings.gdims).text);
}

/* The first of G.half, G.half2... that is free or has the result's settings. */
static pencil_status take_derived_grid(Dispatcher *dispatcher, const Product *product,
                                       Draft *draft) {
    for (unsigned short number = 1;; number++) {
        Name name;
        /* With a precision of 0, the number 0 prints as nothing. */
        snprintf(name.text, sizeof name.text, "%.*s%.6s%.0hu", LONGEST_STEM,
                 product->grid->name.text, product->suffix,
                 (unsigned short)(number > 1 ? number : 0));
        if (!catalog_find(&dispatcher->grids, name.text, &draft->field.grid))
            return make_grid(dispatcher, name, product->description.grid, draft);
        if (grid_equal(&draft->field.grid.settings, &product->description.grid))
            return PENCIL_OK;
    }
}

static pencil_status choose_grid(Dispatcher *dispatcher, const Product *product, Draft *draft) {
    const pencil_description *result = &product->description;
    Grid *grid = &draft->field.grid;
    if (product->grid && has_points(product->grid, result)) {
        *grid = *product->grid;
        return PENCIL_OK;
    }
    if (product->is_anew && draft->replaces && has_points(grid, result))
        return PENCIL_OK;
    if (!product->grid || !product->suffix)
        return take_namesake_grid(dispatcher, product, draft);
    /* The inverse of a real field's transform goes back to where that field lay. */
    bool is_halved = description_real_nx(result) > 0;
    Grid current;
    if (!is_halved && catalog_find(&dispatcher->grids, product->grid->name.text, &current) &&
        catalog_find(&dispatcher->grids, current.origin.text, grid) && has_points(grid, result))
        return PENCIL_OK;
    TRY(take_derived_grid(dispatcher, product, draft));
    if (is_halved)
        grid->origin = product->grid->name;
    return PENCIL_OK;
}

static pencil_status inherit(Draft *draft, const Field *input, const Placement *from,
                             const Slice *taken) {
    pencil_description result = describe(&draft->field), source = describe(input);
    Slice all = slice_of_all(source.grid.gdims);
    return placement_inherit(&draft->placement, &result, from, &source, taken ? taken : &all);
}

static pencil_status place(const Product *product, const Field *existing, Draft *draft) {
    if (product->is_patch || product->input_count == 0)
        TRY(inherit(draft, existing, &existing->placement, NULL));
    Placement declared = placement_declared(&existing->placement);
    for (int i = 0; i < product->input_count; i++) {
        const Field *input = &product->inputs[i];
        Placement from = input->placement;
        /* A declaration holds for one field, not for what is made from it. */
        bool is_same = input->id == existing->id;
        from.time_is_declared &= is_same;
        for (int dim = 0; dim < 3; dim++)
            from.along[dim].is_declared &= is_same;
        TRY(inherit(draft, input, &from, product->taken));
    }
    TRY(inherit(draft, existing, &declared, NULL));
    pencil_description result = describe(&draft->field);
    return placement_set(&draft->placement, &result, &product->given, product->declares);
}

pencil_status draft_place(Draft *draft, const Placement *given) {
    pencil_description result = describe(&draft->field);
    return placement_set(&draft->placement, &result, given, false);
}

void draft_forget_time(Draft *draft) {
    draft->placement.has_time = draft->placement.time_is_declared;
}

pencil_status draft_open(Dispatcher *dispatcher, const Product *product, Draft *draft) {
    *draft = (Draft){.dispatcher = dispatcher,
                     .writing = product->writing,
                     .adopted_rank = product->adopted_rank};
    Field *field = &draft->field;
    if (catalog_find(&dispatcher->fields, product->name.text, field))
        draft->replaces = field->id;
    const Field existing = product->is_anew ? (Field){0} : *field;
    if (product->is_anew)
        draft->writing = WRITE_AFRESH;
    if (existing.id && !product->is_laid_out) {
        Phrase called = phrase_of("the field \"%s\"", field->name.text);
        pencil_description before = describe(field);
        TRY(check_result_fits(&product->description, &before, called.text));
    } else {
        const Field *model = product->input_count > 0 ? product->inputs : &existing;
        bool is_alike = has_points(&model->grid, &product->description);
        field->indexing = is_alike ? model->indexing : (Indexing){""};
        field->name = product->name;
        field->settings = product->description.settings;
        TRY(choose_grid(dispatcher, product, draft));
        TRY(field_check(&field->grid.settings, &field->settings));
    }
    memcpy(field->basis, product->description.basis, sizeof field->basis);
    TRY(place(product, &existing, draft));
    if (!draft->replaces || draft->writing != WRITE_DIRECTLY)
        field->id = dispatcher_new_id(dispatcher);
    return draft->replaces ? PENCIL_OK : catalog_reserve(&dispatcher->fields);
}

pencil_status draft_open_refill(Dispatcher *dispatcher, const Name *name, const Name *grid,
                                bool is_anew, int rank, const pencil_description *array,
                                Draft *draft) {
    Product product = {.name = *name,
                       .is_anew = is_anew,
                       .description = *array,
                       .writing = WRITE_AND_ADOPT,
                       .adopted_rank = rank};
    Field field;
    if (!is_anew && catalog_find(&dispatcher->fields, name->text, &field)) {
        if (grid->text[0] && strcmp(grid->text, field.grid.name.text) != 0)
            return REFUSE(
                NAME_TAKEN, "grid",
                "the field \"%s\" exists on the grid \"%s\"; delete it, or leave grid out",
                name->text, field.grid.name.text);
        product.description = describe(&field);
    } else if (grid->text[0]) {
        TRY(catalog_get(&dispatcher->grids, "grid", grid->text, &field.grid));
        product.grid = &field.grid;
        product.description.grid = field.grid.settings;
    }
    return draft_open(dispatcher, &product, draft);
}

bool refill_points(Dispatcher *dispatcher, const Name *name, const Name *grid, bool is_anew,
                   int64_t gdims[3]) {
    Field field;
    const char *own = is_anew ? "" : name->text;
    if (!catalog_find(&dispatcher->fields, own, &field) &&
        !catalog_find(&dispatcher->grids, grid->text[0] ? grid->text : own, &field.grid))
        return false;
    memcpy(gdims, field.grid.settings.gdims, sizeof field.grid.settings.gdims);
    return true;
}

static bool is_read_by(const Command *command, ObjectId id) {
    for (int i = 0; i < MAX_COMMAND_INPUTS; i++)
        if (command->inputs[i] == id)
            return true;
    return false;
}

/* Puts the remedy that fits in place of the shortage's general one. */
static pencil_status advise_deleting(const Name *name) {
    pencil_error error = *pencil_last_error();
    size_t cause = strcspn(error.message, ";");
    snprintf(error.message + cause, sizeof error.message - cause,
             "; the field \"%s\" keeps its old values until the new ones are whole, which takes "
             "room for both, so delete it first",
             name->text);
    return restore_failure(&error);
}

pencil_status draft_run(Draft *draft, Command *command, CommandResult *result) {
    command->out = draft->field.id;
    command->description = describe(&draft->field);
    pencil_status status = dispatch(draft->dispatcher, command, result);
    if (status == PENCIL_NO_MEMORY && draft->replaces && draft->field.id != draft->replaces &&
        !is_read_by(command, draft->replaces))
        return advise_deleting(&draft->field.name);
    TRY(status);
    draft->is_held = draft->field.id != draft->replaces;
    return PENCIL_OK;
}

/* Only an upload's draft lasts through other turns. */
static pencil_status check_unchanged(Dispatcher *dispatcher, const Draft *draft) {
    const Field *field = &draft->field;
    Field now = {0};
    Grid grid = {0};
    catalog_find(&dispatcher->fields, field->name.text, &now);
    catalog_find(&dispatcher->grids, field->grid.name.text, &grid);
    const char *change = NULL;
    if (now.id != draft->replaces)
        change = now.id ? "was created anew" : "was deleted";
    else if (grid.id != (draft->has_new_grid ? draft->replaced_grid : field->grid.id))
        change = "had its grid created or deleted";
    else if (draft->replaced_grid && !is_only_field_on(dispatcher, grid.id, now.id))
        change = "came to share its grid";
    else if (now.id && draft->writing == WRITE_AND_ADOPT &&
             !field_equal(&now.settings, &field->settings))
        change = "was laid out anew";
    return change
               ? REFUSE(FIELD_CHANGED, "", "the field \"%s\" %s during the upload; send it again",
                        field->name.text, change)
               : PENCIL_OK;
}

static void delete_on_ranks(Dispatcher *dispatcher, ObjectId id) {
    dispatch_tidy(dispatcher, &(Command){.kind = COMMAND_DELETE_FIELD, .inputs = {id}});
}

pencil_status draft_commit(Draft *draft) {
    Dispatcher *dispatcher = draft->dispatcher;
    Field *field = &draft->field;
    TRY(check_unchanged(dispatcher, draft));
    if (!draft->replaces)
        TRY(catalog_reserve(&dispatcher->fields));
    if (draft->has_new_grid)
        TRY(catalog_reserve(&dispatcher->grids));
    if (draft->replaces && draft->writing == WRITE_AND_ADOPT) {
        Command adopt = {.kind = COMMAND_ADOPT,
                         .inputs = {field->id},
                         .out = draft->replaces,
                         .description = describe(field),
                         .payload = PAYLOAD(draft->adopted_rank)};
        TRY(dispatch(dispatcher, &adopt, NULL));
        field->id = draft->replaces;
    }
    if (draft->has_new_grid || field->grid.origin.text[0])
        catalog_put(&dispatcher->grids, &field->grid);
    Field replaced = {0};
    catalog_find(&dispatcher->fields, field->name.text, &replaced);
    field->placement = draft->placement;
    draft->placement = (Placement){0};
    catalog_put(&dispatcher->fields, field);
    placement_free(&replaced.placement);
    draft->is_held = false;
    if (draft->replaces && draft->replaces != field->id)
        delete_on_ranks(dispatcher, draft->replaces);
    return PENCIL_OK;
}

void draft_discard(Draft *draft) {
    if (draft->is_held)
        delete_on_ranks(draft->dispatcher, draft->field.id);
    draft->is_held = false;
    placement_free(&draft->placement);
}

Product afresh_from(const Field *input, const Name *out) {
    return (Product){.name = *out,
                     .grid = &input->grid,
                     .is_laid_out = strcmp(out->text, input->name.text) == 0,
                     .writing = WRITE_AFRESH,
                     .inputs = input,
                     .input_count = 1};
}

pencil_status produce(Dispatcher *dispatcher, const Product *product, Command *command,
                      CommandResult *result, Field *made) {
    SCOPED(draft_discard) Draft draft = {0};
    TRY(draft_open(dispatcher, product, &draft));
    if (command)
        TRY(draft_run(&draft, command, result));
    TRY(draft_commit(&draft));
    if (made)
        *made = draft.field;
    return PENCIL_OK;
}
