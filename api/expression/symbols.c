/* Names, and the reading of inputs. A statement's name hides the scope's, and that a constant. */
#include "base/failure.h"
#include "base/names.h"
#include "elements/dtype.h"
#include "exactness.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const CONSTANT_NAMES[] = {"pi", "nan", "inf", NULL};
static const double CONSTANTS[] = {M_PI, NAN, INFINITY};

const char *const COORDINATE_NAMES[] = {"coordinate(x)", "coordinate(y)", "coordinate(z)", NULL};

void record_mistake(Parser *parser, Place place, const char *format, ...) {
    char cause[sizeof pencil_last_error()->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    parser->formula->mistake = place;
    record_failure(PENCIL_INVALID, parser->text->param, "%s, line %d, column %d: %s",
                   parser->text->label, place.line, place.column, cause);
}

pencil_status check_graph(Parser *parser, Place place) {
    return parser->graph.status == PENCIL_INVALID
               ? MISTAKE(parser, place, "%s", pencil_last_error()->message)
               : parser->graph.status;
}

void nearest_offer(Nearest *nearest, const char *name) {
    int64_t distance = edit_distance(nearest->typed, name);
    if (nearest->name[0] && distance >= nearest->distance)
        return;
    nearest->distance = distance;
    snprintf(nearest->name, sizeof nearest->name, "%s", name);
}

static uint32_t hash_of(const Token *name) {
    uint32_t hash = 0;
    for (int i = 0; i < name->length; i++)
        hash = hash * 131 + (unsigned char)name->text[i];
    return hash;
}

static Symbol *find_symbol(const Parser *parser, const Token *name, int statement_text) {
    uint32_t hash = hash_of(name);
    for (int i = parser->symbol_count - 1; i >= 0; i--) {
        Symbol *symbol = &parser->symbols[i];
        if (symbol->hash == hash && symbol->statement_text == statement_text &&
            symbol->length == name->length && memcmp(symbol->name, name->text, name->length) == 0)
            return symbol;
    }
    return NULL;
}

static pencil_status put_symbol(Parser *parser, const Token *name, int statement_text,
                                const Term *term) {
    Symbol *symbol = find_symbol(parser, name, statement_text);
    if (!symbol && parser->symbol_count == parser->symbol_capacity) {
        int capacity = 2 * parser->symbol_capacity + 16;
        Symbol *symbols = reallocarray(parser->symbols, capacity, sizeof *symbols);
        if (!symbols)
            return FAIL_NO_MEMORY("an expression", capacity * (int64_t)sizeof *symbols, -1);
        parser->symbols = symbols;
        parser->symbol_capacity = capacity;
    }
    if (!symbol)
        symbol = &parser->symbols[parser->symbol_count++];
    *symbol = (Symbol){name->text, name->length, hash_of(name), statement_text, *term};
    return PENCIL_OK;
}

pencil_status symbol_define(Parser *parser, const Token *name, const Term *term) {
    return put_symbol(parser, name, parser->text_number, term);
}

static pencil_status refuse_unknown(Parser *parser, const char *name, Place place) {
    int dim = name_index(COORDINATE_NAMES, name);
    if (dim >= 0)
        return MISTAKE(
            parser, place,
            "no field in the expression has coordinates along %s; give one some, or use index(%s)",
            AXIS_NAMES[dim], AXIS_NAMES[dim]);
    for (const Function *function = FUNCTIONS; function->name; function++)
        if (strcmp(function->name, name) == 0)
            return MISTAKE(parser, place, "\"%s\" is a function; call it, as in %s(u)", name, name);
    if (name[1] == '\0' && strchr("xyz", name[0]))
        return MISTAKE(parser, place,
                       "\"%s\" is no field and is not in let; for the index along that axis, write "
                       "index(%s)",
                       name, name);
    Nearest nearest = {.typed = name};
    parser->scope->offer_all(parser->scope->user, &nearest);
    for (int i = 0; i < parser->symbol_count; i++) {
        const Symbol *symbol = &parser->symbols[i];
        char defined[LONGEST_VARIABLE + 1];
        snprintf(defined, sizeof defined, "%.*s", symbol->length, symbol->name);
        if (symbol->statement_text == parser->text_number)
            nearest_offer(&nearest, defined);
    }
    for (int i = 0; CONSTANT_NAMES[i]; i++)
        nearest_offer(&nearest, CONSTANT_NAMES[i]);
    return MISTAKE(parser, place,
                   "\"%s\" is no field and is not in let; the nearest name is \"%s\"", name,
                   nearest.name);
}

/* Along each axis, the inputs have one point or else all the same number. */
static pencil_status broadcast(Parser *parser, const Input *input, Place place) {
    Formula *formula = parser->formula;
    for (int dim = 0; dim < 3; dim++) {
        int64_t has = input->variable.description.grid.gdims[dim];
        if (formula->points[dim] == 1)
            formula->points[dim] = has;
        if (has == 1 || has == formula->points[dim])
            continue;
        const Input *other = formula->inputs;
        while (other->variable.description.grid.gdims[dim] == 1)
            other++;
        return MISTAKE(parser, place,
                       "\"%s\" has %" PRId64 " points along %s, and \"%s\" has %" PRId64
                       "; give them the same number, or one point",
                       input->name, has, AXIS_NAMES[dim], other->name, formula->points[dim]);
    }
    return PENCIL_OK;
}

static pencil_status add_input(Parser *parser, const char *name, const Variable *variable,
                               Term *term) {
    Formula *formula = parser->formula;
    bool is_field = variable->kind == VARIABLE_FIELD;
    int alike = 0, most = is_field ? MAX_EXPRESSION_FIELDS : MAX_EXPRESSION_ARRAYS;
    for (int i = 0; i < formula->input_count; i++)
        alike += formula->inputs[i].variable.kind == variable->kind;
    if (alike == most)
        return MISTAKE(parser, term->place,
                       "\"%s\" is one more than the %d %s that an expression may name; compute a "
                       "part of it into a field first",
                       name, most, is_field ? "fields" : "arrays");
    term->is_input = true;
    term->input = formula->input_count++;
    Input *input = &formula->inputs[term->input];
    *input = (Input){.variable = *variable};
    snprintf(input->name, sizeof input->name, "%s", name);
    return broadcast(parser, input, term->place);
}

static pencil_status ask_scope(Parser *parser, const Token *token, Term *term) {
    if (token->length > LONGEST_VARIABLE)
        return MISTAKE(parser, token->place, "this name has %d characters; use at most %d",
                       token->length, LONGEST_VARIABLE);
    char name[LONGEST_VARIABLE + 1];
    snprintf(name, sizeof name, "%.*s", token->length, token->text);
    Variable variable = {0};
    TRY(parser->scope->find(parser->scope->user, name, &variable));
    *term = (Term){.lane = -1, .place = token->place, .is_unknown = variable.kind == VARIABLE_ANY};
    if (variable.kind == VARIABLE_FIELD || variable.kind == VARIABLE_ARRAY)
        return add_input(parser, name, &variable, term);
    if (variable.kind != VARIABLE_NONE) {
        term->value =
            (Value){graph_number(&parser->graph, parser->symbol_count, variable.number),
                    .is_condition = term->is_unknown, .whole = whole_of_number(variable.number)};
        return PENCIL_OK;
    }
    int constant = name_index(CONSTANT_NAMES, name);
    if (constant < 0 || strcmp(name, CONSTANT_NAMES[constant]) != 0)
        return refuse_unknown(parser, name, token->place);
    term->value.re = graph_literal(&parser->graph, CONSTANTS[constant]);
    return PENCIL_OK;
}

pencil_status symbol_find(Parser *parser, const Token *name, Term *term) {
    const Symbol *symbol = find_symbol(parser, name, parser->text_number);
    if (!symbol)
        symbol = find_symbol(parser, name, 0);
    if (!symbol) {
        TRY(ask_scope(parser, name, term));
        return put_symbol(parser, name, 0, term);
    }
    if (symbol->statement_text && symbol->name == parser->unused)
        parser->unused = NULL;
    *term = symbol->term;
    term->place = name->place;
    return PENCIL_OK;
}

/* Beyond an edge a load gives some point within: see boundary_source(). For a constant or a wall,
   this puts the right value in its place. Their numbers are real. */
static NodeId apply_rule(Graph *graph, const Input *input, const Term *term, int dim, NodeId loaded,
                         bool is_imaginary) {
    int side = term->offset[dim] > 0;
    const pencil_rule *rule = &input->variable.boundary.rules[dim][side];
    if (term->offset[dim] == 0 || rule->kind < PENCIL_BEYOND_CONSTANT)
        return loaded;
    int identity = -1 - (6 * term->input + 2 * dim + side); /* clear of the names' */
    NodeId value =
        is_imaginary ? graph_literal(graph, 0) : graph_number(graph, identity, rule->value);
    if (rule->kind == PENCIL_BEYOND_WALL)
        value =
            graph_apply(graph, OP_SUBTRACT, graph_apply(graph, OP_ADD, value, value, 0), loaded, 0);
    ProgramStep beyond = {.op = OP_BEYOND, .which = (uint8_t)dim};
    beyond.offset[dim] = (int8_t)term->offset[dim];
    return graph_apply(graph, OP_WHERE, graph_leaf(graph, beyond), value, loaded);
}

static NodeId load(Graph *graph, const Input *input, const Term *term, bool is_imaginary) {
    ProgramStep step = {.op = OP_LOAD,
                        .which = (uint8_t)term->input,
                        .lane = (uint8_t)(term->lane < 0 ? is_imaginary : term->lane)};
    for (int dim = 0; dim < 3; dim++)
        step.offset[dim] = (int8_t)term->offset[dim];
    NodeId node = graph_leaf(graph, step);
    for (int dim = 0; dim < 3; dim++)
        node = apply_rule(graph, input, term, dim, node, is_imaginary);
    return node;
}

pencil_status term_read(Parser *parser, Term *term) {
    if (!term->is_input)
        return PENCIL_OK;
    const Input *input = &parser->formula->inputs[term->input];
    pencil_dtype dtype = input->variable.description.settings.dtype;
    if (dtype.lanes > 1 && term->lane < 0)
        return MISTAKE(parser, term->place, "\"%s\" is %s; take one lane, as in lane(%s, 0)",
                       input->name, dtype_name(dtype).text, input->name);
    for (int dim = 0; dim < 3; dim++) {
        int side = term->offset[dim] > 0;
        if (term->offset[dim] != 0 && !input->variable.boundary.rules[dim][side].kind)
            return MISTAKE(parser, term->place,
                           "\"%s\" is read past the %s edge along %s, which has no rule; give one "
                           "in boundary, such as \"periodic\", \"edge\" or a number",
                           input->name, side ? "high" : "low", AXIS_NAMES[dim]);
    }
    term->is_input = false;
    term->value = (Value){.re = load(&parser->graph, input, term, false),
                          .is_complex = scalar_kind(dtype.scalar) == 'c',
                          .is_byte = dtype.scalar == PENCIL_U8,
                          .whole = whole_of_scalar(dtype.scalar)};
    if (input->variable.kind == VARIABLE_ARRAY) /* which may have been given as integers */
        term->value.whole = WHOLE_NARROW;
    if (term->value.is_complex)
        term->value.im = load(&parser->graph, input, term, true);
    return check_graph(parser, term->place);
}
