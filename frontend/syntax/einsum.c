/* NumPy's notation. It becomes the statements `input in0[...]`, ... and `out[...] = in0[...] ...`,
 * so that every later stage serves both notations. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "frontend/syntax/lexer.h"
#include "frontend/syntax/words.h"
#include "support/integer.h"

typedef struct {
    tl_symbol *name;
    int32_t character; /* 0 for an axis that `...` covers */
    int64_t extent;
    int operand; /* that gave the extent */
    tl_span span;
    int use_count;
    int last_operand;
    int64_t last_extent;
    bool is_output;
} label;

typedef struct {
    tl_span span;
    tl_term_list subscripts;
    int ellipsis; /* how many subscripts come before it, or -1 */
    TL_LIST(int64_t) shape;
    bool has_shape;
} operand;

typedef struct {
    tl_ast *program;
    tl_arena *arena;
    TL_LIST(operand) operands;
    operand output;
    bool has_arrow;
    tl_map labels_by_name;
    TL_LIST(label *) labels;
    int ellipsis_rank;
} einsum;

static label *label_of(einsum *e, tl_symbol *name)
{
    void **slot = tl_map_slot(e->arena, &e->labels_by_name, &name, sizeof name);
    if (!*slot) {
        label *fresh = *slot = TL_NEW(e->arena, label, 1);
        *fresh = (label){.name = name, .extent = TL_UNSIZED, .last_operand = -1};
        TL_PUSH(e->arena, e->labels, fresh);
    }
    return *slot;
}

static tl_term *named(einsum *e, tl_term_kind kind, const char *name, tl_span span)
{
    tl_term *term = tl_term_create(e->program, kind, span);
    term->symbol = tl_intern(e->program, name, strlen(name));
    return term;
}

static void add_label(einsum *e, operand *to, int32_t character, tl_span span)
{
    if (character < 0x80 && !tl_is_letter(character))
        tl_refuse(e->program, span, "labels are letters, as in 'ij,jk->ik'",
                  "unexpected '%s' in the einsum string", tl_excerpt(e->program, span));
    /* opt_einsum numbers its labels straight through Unicode, signs and all. */
    const char *name = tl_is_letter(character) ? tl_excerpt(e->program, span)
                                               : TL_TEXT(e->program, "u%04x", character);
    tl_term *subscript = named(e, TL_TERM_NAME, name, span);
    label_of(e, subscript->symbol)->character = character;
    TL_PUSH(e->arena, to->subscripts, subscript);
}

static bool looks_at(const tl_source *source, size_t at, const char *text)
{
    return strlen(text) <= source->length - at &&
           memcmp(source->text + at, text, strlen(text)) == 0;
}

static size_t arrow_length(const tl_source *source, size_t at)
{
    static const char *const arrows[] = {"->", "→", "−>", "–>"};
    for (int i = 0; i < TL_COUNT(arrows); i++)
        if (looks_at(source, at, arrows[i]))
            return strlen(arrows[i]);
    return 0;
}

/* Reads up to a comma, an arrow or the end, and returns that place. */
static size_t read_operand(einsum *e, size_t at, operand *result)
{
    const tl_source *source = e->program->source;
    *result = (operand){.span = {at, at}, .ellipsis = -1};
    while (at < source->length && source->text[at] != ',' && !arrow_length(source, at)) {
        int32_t character;
        tl_span span = {at, tl_read_character(e->program, at, &character)};
        if (looks_at(source, at, "...") || character == U'…') {
            span.end = at + 3;
            if (result->ellipsis >= 0)
                tl_refuse(e->program, span, NULL, "a term may have only one '...'");
            result->ellipsis = result->subscripts.count;
        } else if (!tl_is_blank(character)) {
            add_label(e, result, character, span);
        }
        at = result->span.end = span.end;
    }
    return at;
}

static void read_equation(einsum *e)
{
    const tl_source *source = e->program->source;
    size_t at = 0;
    for (bool has_more = true; has_more; at += has_more) {
        operand next;
        at = read_operand(e, at, &next);
        if (e->operands.count == TL_MAX_OPERANDS)
            tl_refuse(e->program, next.span, NULL, "there are more operands than the limit of %d",
                      TL_MAX_OPERANDS);
        TL_PUSH(e->arena, e->operands, next);
        has_more = at < source->length && source->text[at] == ',';
    }
    e->has_arrow = at < source->length;
    if (e->has_arrow)
        at = read_operand(e, at + arrow_length(source, at), &e->output);
    if (at < source->length)
        tl_refuse(e->program, (tl_span){at, source->length}, "write one '->' and one term after it",
                  "an einsum string has one result");
}

/* shape = "scalar" | size ("x" size)* */
static void read_shape(einsum *e, const char *text, operand *result)
{
    result->has_shape = true;
    if (!tl_is_utf8(text))
        tl_refuse(e->program, (tl_span){0}, NULL, "the text of --shapes is not UTF-8");
    const char *at = text + strspn(text, " ");
    if (strncmp(at, "scalar", 6) == 0 && at[6 + strspn(at + 6, " ")] == '\0')
        return;
    while (*at >= '0' && *at <= '9') {
        char *end;
        int64_t extent = strtoll(at, &end, 10);
        if (extent > TL_MAX_EXTENT)
            tl_refuse(e->program, (tl_span){0}, NULL,
                      "a size in the shape '%s' is past the limit of 10^15", text);
        TL_PUSH(e->arena, result->shape, extent);
        at = end + strspn(end, " ");
        if (!*at)
            return;
        size_t times = strncmp(at, "×", strlen("×")) == 0 ? strlen("×") : *at == 'x' || *at == 'X';
        if (!times)
            break;
        at += times + strspn(at + times, " ");
    }
    tl_refuse(e->program, (tl_span){0},
              "write one shape for each operand, as in --shapes 8x4,4,scalar",
              "cannot read the shape '%s'", text);
}

static void read_shapes(einsum *e)
{
    char *rest = tl_arena_strdup(e->arena, e->program->source->shapes);
    int count = 0;
    for (const char *text; (text = strsep(&rest, ",")); count++)
        if (count < e->operands.count)
            read_shape(e, text, &e->operands.items[count]);
    if (e->program->source->shapes && count != e->operands.count)
        tl_refuse(e->program, (tl_span){0}, "give one shape for each operand",
                  "the einsum string has %d %s, but --shapes has %d", e->operands.count,
                  tl_plural(e->operands.count, "operand", "operands"), count);
}

static void read_file_shapes(einsum *e)
{
    const tl_source *source = e->program->source;
    for (int i = 0; i < source->file_count; i++) {
        const tl_input_file *given = &source->files[i];
        long number = strncmp(given->name, "in", 2) == 0 ? strtol(given->name + 2, NULL, 10) : -1;
        if (number < 0 || number >= e->operands.count || e->operands.items[number].has_shape ||
            strcmp(given->name, TL_TEXT(e->program, "in%ld", number)) != 0)
            continue;
        const tl_data_file *file = tl_open_data(e->program, given->name, given->path, (tl_span){0});
        operand *target = &e->operands.items[number];
        target->has_shape = file->kind != TL_TABLE_FILE;
        for (int axis = 0; axis < file->rank; axis++)
            TL_PUSH(e->arena, target->shape, file->shape[axis]);
    }
}

static void check_rank(einsum *e, int number)
{
    const operand *o = &e->operands.items[number];
    const tl_source *source = e->program->source;
    if (!o->has_shape && (o->ellipsis >= 0 || source->size_count + source->file_count == 0))
        tl_refuse(e->program, o->span,
                  TL_TEXT(e->program,
                          "give --shapes, as in --shapes 8x4,4x6, or --input in%d=FILE.npy",
                          number),
                  "in%d has no shape", number);
    int spare = o->has_shape ? o->shape.count - o->subscripts.count : 0;
    if (spare < 0 || (spare > 0 && o->ellipsis < 0))
        tl_refuse(e->program, o->span, "give each axis a label, or cover some with '...'",
                  "in%d has %d %s, but its term has %d %s", number, o->shape.count,
                  tl_plural(o->shape.count, "axis", "axes"), o->subscripts.count,
                  tl_plural(o->subscripts.count, "label", "labels"));
    e->ellipsis_rank = (int)tl_max(e->ellipsis_rank, spare);
}

/* The axes under `...` line up from the right, and are named _0, _1, ... */
static void expand_ellipsis(einsum *e, operand *o, int covered)
{
    if (o->ellipsis < 0)
        return;
    tl_term_list all = {0};
    for (int i = 0; i < o->subscripts.count + covered; i++) {
        int under = i - o->ellipsis;
        tl_term *subscript =
            under >= 0 && under < covered
                ? named(e, TL_TERM_NAME,
                        TL_TEXT(e->program, "_%d", e->ellipsis_rank - covered + under), o->span)
                : o->subscripts.items[under < 0 ? i : i - covered];
        TL_PUSH(e->arena, all, subscript);
    }
    o->subscripts = all;
}

static void size_label(einsum *e, const tl_term *subscript, int number, int64_t extent)
{
    label *l = label_of(e, subscript->symbol);
    l->use_count++;
    if (extent == TL_UNSIZED)
        return;
    if (l->last_operand == number && l->last_extent != extent)
        tl_refuse(e->program, subscript->span, "the axes of a diagonal need one size",
                  "%s is both %" PRId64 " and %" PRId64 " in in%d", l->name->text, l->last_extent,
                  extent, number);
    l->last_operand = number;
    l->last_extent = extent;
    if (l->extent == TL_UNSIZED || l->extent == 1) {
        l->extent = extent;
        l->operand = number;
        l->span = subscript->span;
    } else if (extent != 1 && extent != l->extent) {
        e->program->other = l->span;
        tl_refuse(e->program, subscript->span, "sizes must be equal, or one of them 1",
                  "%s is %" PRId64 " in in%d and %" PRId64 " in in%d",
                  l->character ? l->name->text : "an axis under '...'", l->extent, l->operand,
                  extent, number);
    }
}

static int by_character(const void *a, const void *b)
{
    return (*(label *const *)a)->character - (*(label *const *)b)->character;
}

/* Without an arrow: the axes under `...`, then the labels that occur once, sorted. */
static void infer_output(einsum *e, tl_span whole)
{
    e->output = (operand){.span = whole};
    if (e->labels.count > 0)
        qsort((void *)e->labels.items, (size_t)e->labels.count, sizeof(label *), by_character);
    for (int i = 0; i < e->labels.count; i++)
        if (e->labels.items[i]->character && e->labels.items[i]->use_count == 1)
            TL_PUSH(e->arena, e->output.subscripts,
                    named(e, TL_TERM_NAME, e->labels.items[i]->name->text, whole));
}

static void check_output(einsum *e)
{
    for (int i = 0; i < e->output.subscripts.count; i++) {
        const tl_term *subscript = e->output.subscripts.items[i];
        label *l = label_of(e, subscript->symbol);
        if (l->is_output)
            tl_refuse(e->program, subscript->span, "name each axis of the result once",
                      "%s appears twice in the result", l->name->text);
        if (l->use_count == 0)
            tl_refuse(e->program, subscript->span, "remove it, or use it in an operand",
                      "%s is in the result but in no operand, so it has no size", l->name->text);
        l->is_output = true;
    }
}

static void add_statement(einsum *e, tl_statement statement)
{
    TL_PUSH(e->arena, e->program->statements,
            (tl_statement *)tl_arena_copy(e->arena, &statement, 1, sizeof statement));
}

/* Declares an operand, and returns the factor that reads it. An axis of extent 1 that its label
 * stretches has the index `_one` in the declaration, and is read at 0. */
static tl_term *add_operand(einsum *e, int number)
{
    const operand *o = &e->operands.items[number];
    const char *name = TL_TEXT(e->program, "in%d", number);
    tl_term *left = named(e, TL_TERM_REFERENCE, name, o->span);
    tl_term *factor = named(e, TL_TERM_REFERENCE, name, o->span);
    factor->join = TL_OP_MUL;
    for (int axis = 0; axis < o->subscripts.count; axis++) {
        tl_term *subscript = o->subscripts.items[axis];
        const label *l = label_of(e, subscript->symbol);
        bool is_stretched = o->has_shape && o->shape.items[axis] != l->extent;
        tl_term *index =
            named(e, TL_TERM_NAME, is_stretched ? "_one" : l->name->text, subscript->span);
        index->symbol->declared = (tl_sizing){.is_given = l->extent != TL_UNSIZED,
                                              .size = is_stretched ? 1 : l->extent,
                                              .span = l->span};
        index->symbol->is_index = true;
        tl_term_append(e->program, left, index);
        tl_term_append(e->program, factor,
                       is_stretched ? tl_term_create(e->program, TL_TERM_NUMBER, subscript->span)
                                    : subscript);
    }
    tl_filling *filling = TL_NEW(e->arena, tl_filling, 1);
    *filling = (tl_filling){.parameters = {-1, 1}};
    add_statement(
        e, (tl_statement){.kind = TL_INPUT, .span = o->span, .left = left, .filling = filling});
    return factor;
}

void tl_parse_einsum(tl_ast *program)
{
    einsum e = {.program = program, .arena = &program->arena};
    tl_span whole = {0, program->source->length};
    read_equation(&e);
    read_shapes(&e);
    read_file_shapes(&e);
    for (int i = 0; i < e.operands.count; i++)
        check_rank(&e, i);
    for (int i = 0; i < e.operands.count; i++) {
        operand *o = &e.operands.items[i];
        expand_ellipsis(&e, o, o->shape.count - o->subscripts.count);
        for (int axis = 0; axis < o->subscripts.count; axis++)
            size_label(&e, o->subscripts.items[axis], i,
                       o->has_shape ? o->shape.items[axis] : TL_UNSIZED);
    }
    if (!e.has_arrow)
        infer_output(&e, whole);
    check_output(&e);
    expand_ellipsis(&e, &e.output, e.ellipsis_rank);

    tl_term *left = named(&e, TL_TERM_REFERENCE, "out", whole);
    left->args = e.output.subscripts;
    tl_term *right = tl_term_create(program, TL_TERM_PRODUCT, whole);
    for (int i = 0; i < e.operands.count; i++)
        tl_term_append(program, right, add_operand(&e, i));
    right = right->args.count == 1 ? right->args.items[0] : right;
    add_statement(&e,
                  (tl_statement){.kind = TL_EQUATION, .span = whole, .left = left, .right = right});
}
