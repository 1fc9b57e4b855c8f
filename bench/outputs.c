#include "bench/outputs.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/explain.h"
#include "bench/export/export.h"
#include "bench/json.h"
#include "bench/table.h"
#include "support/units.h"

enum { SMALL_TENSOR = 1000, EDGE = 3, MOST_FACTS = 200, MOST_ROWS = 60 };

typedef struct {
    const tl_module *module;
    int number;
    const tl_node *node;
    const tl_tensor *tensor;
} output_view;

static output_view view_of(const tl_computed *computed, int number)
{
    const tl_module *module = computed->program.module;
    return (output_view){module, number, module->graph->outputs.items[number],
                         &computed->outputs.items[number]};
}

/* Of a tensor that has cells. */
static int64_t position_of(const output_view *view, int64_t cell, int axis)
{
    for (int later = view->node->rank - 1; later > axis; later--)
        cell /= view->node->indices[later].extent;
    return cell % view->node->indices[axis].extent;
}

static const char *label_of(const output_view *view, int64_t cell, int axis, tl_shown *number)
{
    int64_t position = position_of(view, cell, axis);
    const char *member = tl_module_member(view->module, view->number, axis, position);
    if (!member)
        snprintf(number->text, sizeof number->text, "%" PRId64, position);
    return member ? member : number->text;
}

static bool axis_is_named(const output_view *view, int axis)
{
    return view->node->indices[axis].extent > 0 &&
           tl_module_member(view->module, view->number, axis, 0);
}

static tl_shown show_value(double value, int digits)
{
    tl_shown shown;
    snprintf(shown.text, sizeof shown.text, "%.*g", digits, isnan(value) ? NAN : value);
    return shown;
}

/* Short if that reads back as the same value. */
static tl_shown show_exactly(const tl_tensor *tensor, int64_t cell)
{
    double value = tl_tensor_get(tensor, cell);
    tl_shown shown = show_value(value, tensor->is_f64 ? 15 : 7);
    double read = tensor->is_f64 ? strtod(shown.text, NULL) : strtof(shown.text, NULL);
    return read == value ? shown : show_value(value, tensor->is_f64 ? 17 : 9);
}

static void print_facts(FILE *out, const output_view *view, bool every_cell)
{
    tl_table table = {0};
    int64_t facts = 0;
    for (int64_t cell = 0; cell < view->tensor->cells; cell++) {
        double value = tl_tensor_get(view->tensor, cell);
        if (value == 0 || (++facts > MOST_FACTS && !every_cell))
            continue;
        tl_shown number;
        for (int axis = 0; axis < view->node->rank; axis++)
            tl_table_cell(&table, label_of(view, cell, axis, &number));
        tl_table_add(&table, "%s\n", show_value(value, 6).text);
    }
    fprintf(out, ", %" PRId64 " not zero\n", facts);
    tl_table_print(&table, out);
    if (facts > MOST_FACTS && !every_cell)
        fprintf(out, "  ... the first %d; --verbose or --format csv gives all\n", MOST_FACTS);
}

typedef struct {
    const output_view *view;
    bool is_cut;
    int64_t rows;
    tl_table table;
} grid;

/* The position after this one, past the middle of a long axis if the tensor is cut. */
static int64_t next_position(const grid *g, int64_t position, int64_t extent)
{
    return g->is_cut && position == EDGE - 1 && extent > 2 * (int64_t)EDGE ? extent - EDGE
                                                                           : position + 1;
}

static void add_row(grid *g, int64_t first)
{
    const output_view *view = g->view;
    int last = view->node->rank - 1;
    for (int axis = 0; axis < last; axis++)
        tl_table_add(&g->table, "%s%" PRId64 "%s", axis == 0 ? "[" : " ",
                     position_of(view, first, axis), axis == last - 1 ? ", :]" : ",");
    int64_t extent = view->node->indices[last].extent;
    for (int64_t at = 0, next, shown = 0; at < extent; at = next) {
        next = next_position(g, at, extent);
        tl_table_add(&g->table, "%s\t%s%s", shown > 0 && shown % 10 == 0 ? "\n" : "",
                     show_value(tl_tensor_get(view->tensor, first + at), 6).text,
                     next > at + 1 ? "\t..." : "");
        shown++;
    }
    tl_table_add(&g->table, "\n");
}

static void add_rows(grid *g, int axis, int64_t prefix)
{
    const tl_node *node = g->view->node;
    int64_t extent = node->indices[axis].extent;
    if (axis == node->rank - 1) {
        add_row(g, prefix * extent);
        g->rows++;
        return;
    }
    for (int64_t at = 0, next; at < extent && !(g->is_cut && g->rows >= MOST_ROWS); at = next) {
        next = next_position(g, at, extent);
        add_rows(g, axis + 1, prefix * extent + at);
        if (next > at + 1 && axis == node->rank - 2)
            tl_table_add(&g->table, "...\n");
    }
}

static void print_grid(FILE *out, const output_view *view, bool every_cell)
{
    grid g = {view, .is_cut = !every_cell && view->tensor->cells > SMALL_TENSOR,
              .table.alignment = "lrrrrrrrrrrr"};
    fputc('\n', out);
    if (view->tensor->cells > 0)
        add_rows(&g, 0, 0);
    tl_table_print(&g.table, out);
    if (g.is_cut)
        fputs("  ... in part; --verbose, --json or --output-dir gives all\n", out);
}

static void print_output(FILE *out, const output_view *view, bool every_cell)
{
    const tl_node *node = view->node;
    fputs(node->name, out);
    if (node->rank == 0) {
        fprintf(out, " = %s\n", show_exactly(view->tensor, 0).text);
        return;
    }
    bool has_names = false;
    for (int axis = 0; axis < node->rank; axis++) {
        fprintf(out, "%s%s", axis == 0 ? "[" : ", ", node->indices[axis].name);
        has_names |= axis_is_named(view, axis);
    }
    for (int axis = 0; axis < node->rank; axis++)
        fprintf(out, "%s%" PRId64, axis == 0 ? "]: " : "x", node->indices[axis].extent);
    (has_names ? print_facts : print_grid)(out, view, every_cell);
}

void tl_outputs_print(FILE *out, const tl_computed *computed, bool every_cell)
{
    for (int i = 0; i < computed->outputs.count && !ferror(out); i++) {
        output_view view = view_of(computed, i);
        print_output(out, &view, every_cell);
    }
}

static void print_nested(FILE *out, const output_view *view, int axis, int64_t *cell)
{
    if (axis == view->node->rank) {
        const char *quote = isfinite(tl_tensor_get(view->tensor, *cell)) ? "" : "\"";
        fprintf(out, "%s%s%s", quote, show_exactly(view->tensor, (*cell)++).text, quote);
        return;
    }
    fputc('[', out);
    for (int64_t at = 0; at < view->node->indices[axis].extent && !ferror(out); at++) {
        fputs(at > 0 ? ", " : "", out);
        print_nested(out, view, axis + 1, cell);
    }
    fputc(']', out);
}

static json_t *heading_json(const output_view *view)
{
    json_t *axes = json_array(), *members = json_array();
    for (int axis = 0; axis < view->node->rank; axis++) {
        bool is_named = axis_is_named(view, axis);
        json_t *names = is_named ? json_array() : json_null();
        for (int64_t at = 0; is_named && at < view->node->indices[axis].extent; at++)
            names = tl_json_append(
                names, tl_json_text(tl_module_member(view->module, view->number, axis, at)));
        members = tl_json_append(members, names);
        axes = tl_json_append(axes, tl_json_text(view->node->indices[axis].name));
    }
    return json_pack("{so so so so}", "name", tl_json_text(view->node->name), "shape",
                     tl_shape_json(view->node), "axes", axes, "members", members);
}

bool tl_outputs_print_json(FILE *out, const tl_computed *computed)
{
    json_t *headings = json_array();
    for (int i = 0; i < computed->outputs.count; i++) {
        output_view view = view_of(computed, i);
        headings = tl_json_append(headings, heading_json(&view));
    }
    if (!headings)
        return false;
    fputc('{', out);
    json_dumpf(computed->program.heading, out, JSON_EMBED);
    fputs(", \"outputs\": [", out);
    for (int i = 0; i < computed->outputs.count; i++) {
        output_view view = view_of(computed, i);
        fputs(i > 0 ? ",\n  {" : "\n  {", out);
        json_dumpf(json_array_get(headings, (size_t)i), out, JSON_EMBED);
        fputs(", \"values\": ", out);
        print_nested(out, &view, 0, &(int64_t){0});
        fputc('}', out);
    }
    fputs("\n]}\n", out);
    json_decref(headings);
    return true;
}

void tl_output_print_csv(tl_arena *arena, FILE *out, const tl_computed *computed, int output)
{
    output_view view = view_of(computed, output);
    for (int axis = 0; axis < view.node->rank; axis++) {
        tl_csv_text(arena, view.node->indices[axis].name, out);
        fputc(',', out);
    }
    fprintf(out, "%s\n", computed->outputs.count > 1 ? view.node->name : "value");
    for (int64_t cell = 0; cell < view.tensor->cells && !ferror(out); cell++) {
        if (tl_tensor_get(view.tensor, cell) == 0 && view.node->rank > 0)
            continue;
        tl_shown number;
        for (int axis = 0; axis < view.node->rank; axis++) {
            tl_csv_text(arena, label_of(&view, cell, axis, &number), out);
            fputc(',', out);
        }
        fprintf(out, "%s\n", show_exactly(view.tensor, cell).text);
    }
}
