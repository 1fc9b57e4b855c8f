#include "results/render/text/parts.h"
#include "results/render/text/text.h"

enum { SMALL_TENSOR = 1000, EDGE = 3, MAX_FACTS = 200, MAX_ROWS = 60 };
enum { ALIGNED_ROWS = 1 << 20 }; /* together: a table is held in memory */

static void add_fact(tl_text_table *table, const tl_output *output, const tl_cell_walk *walk,
                     tl_output_value value)
{
    for (int axis = 0; axis < tl_node_own_rank(output->node); axis++)
        tl_table_cell(table, tl_output_label(output, axis, walk->positions[axis], &(tl_shown){0}));
    tl_table_add(table, "%s\n", tl_output_show(output, value, false).text);
}

static double count_facts(const tl_output *output)
{
    if (!output->node->holds_complex)
        return tl_count_other_cells(output->tensor, output->node, output->background);
    double count = 0;
    tl_cell_walk walk = tl_output_walk(output);
    while (tl_output_next(output, &walk, &(tl_output_value){0}))
        count++;
    return count;
}

static void print_facts(FILE *out, const tl_output *output, bool every_cell)
{
    double count = count_facts(output);
    fprintf(out, ", %.0f not %s\n", count,
            output->background == 0 ? "zero" : tl_show_value(output->background, 6).text);
    tl_text_table table = {0};
    tl_cell_walk walk = tl_output_walk(output);
    tl_output_value value;
    for (int64_t row = 1;
         (every_cell || row <= MAX_FACTS) && !ferror(out) && tl_output_next(output, &walk, &value);
         row++) {
        add_fact(&table, output, &walk, value);
        if (row % ALIGNED_ROWS == 0)
            tl_table_print(&table, out);
    }
    tl_table_print(&table, out);
    if (count > MAX_FACTS && !every_cell)
        fprintf(out, "  ... the first %d; --verbose or --format csv gives all\n", MAX_FACTS);
}

typedef struct {
    const tl_output *output;
    bool is_cut;
    int64_t rows, positions[TL_MAX_RANK + 1];
    tl_text_table table;
} grid;

/* The position after this one, past the middle of a long axis if the tensor is cut. */
static int64_t next_position(const grid *g, int64_t position, int64_t extent)
{
    return g->is_cut && position == EDGE - 1 && extent > 2 * (int64_t)EDGE ? extent - EDGE
                                                                           : position + 1;
}

static void add_row(grid *g)
{
    const tl_output *output = g->output;
    int last = tl_node_own_rank(output->node) - 1;
    for (int axis = 0; axis < last; axis++)
        tl_table_add(&g->table, "%s%" PRId64 "%s", axis == 0 ? "[" : " ", g->positions[axis],
                     axis == last - 1 ? ", :]" : ",");
    int64_t extent = output->node->indices[last].extent;
    for (int64_t at = 0, next, shown = 0; at < extent; at = next) {
        next = next_position(g, at, extent);
        g->positions[last] = at;
        tl_table_add(&g->table, "%s\t%s%s", shown > 0 && shown % 10 == 0 ? "\n" : "",
                     tl_output_show(output, tl_output_at(output, g->positions), false).text,
                     next > at + 1 ? "\t..." : "");
        shown++;
    }
    tl_table_add(&g->table, "\n");
}

static void add_rows(grid *g, int axis)
{
    const tl_node *node = g->output->node;
    int64_t extent = node->indices[axis].extent;
    if (axis == tl_node_own_rank(node) - 1) {
        add_row(g);
        g->rows++;
        return;
    }
    for (int64_t at = 0, next; at < extent && !(g->is_cut && g->rows >= MAX_ROWS); at = next) {
        next = next_position(g, at, extent);
        g->positions[axis] = at;
        add_rows(g, axis + 1);
        if (next > at + 1 && axis == tl_node_own_rank(node) - 2)
            tl_table_add(&g->table, "...\n");
    }
}

static void print_grid(FILE *out, const tl_output *output, bool every_cell)
{
    grid g = {output, .is_cut = !every_cell && tl_node_cells(output->node) > SMALL_TENSOR,
              .table.alignment = "lrrrrrrrrrrr"};
    fputc('\n', out);
    if (tl_node_cells(output->node) > 0)
        add_rows(&g, 0);
    tl_table_print(&g.table, out);
    if (g.is_cut)
        fputs("  ... in part; --verbose, --json or --output-dir gives all\n", out);
}

static void print_output(FILE *out, const tl_output *output, bool every_cell)
{
    const tl_node *node = output->node;
    fputs(node->name, out);
    if (tl_node_own_rank(node) == 0) {
        fprintf(out, " = %s\n",
                tl_output_show(output, tl_output_at(output, (int64_t[1]){0}), true).text);
        return;
    }
    bool has_names = false;
    for (int axis = 0; axis < tl_node_own_rank(node); axis++) {
        fprintf(out, "%s%s", axis == 0 ? "[" : ", ", node->indices[axis].name);
        has_names |= tl_output_axis_is_named(output, axis);
    }
    for (int axis = 0; axis < tl_node_own_rank(node); axis++)
        fprintf(out, "%s%" PRId64, axis == 0 ? "]: " : "x", node->indices[axis].extent);
    bool is_long_relation =
        output->module->is_relational && node->is_boolean && tl_node_cells(node) > SMALL_TENSOR;
    (has_names || output->is_listed || is_long_relation ? print_facts : print_grid)(out, output,
                                                                                    every_cell);
}

void tl_print_outputs(FILE *out, const tl_runner *runner, bool every_cell)
{
    for (int i = 0; i < runner->outputs.count && !ferror(out); i++) {
        tl_output output = tl_output_of(runner, i);
        print_output(out, &output, every_cell);
    }
}
