#include <math.h>
#include <string.h>

#include "bench/text.h"
#include "bench/text/parts.h"

enum { SHORT_PLAN = 60, COSTLIEST = 20, MOST_TENSORS = 12, MOST_AXES = 8, LONGEST_FORMULA = 100 };

static void add_shape(tl_table *table, const json_t *shape)
{
    if (json_array_size(shape) == 0)
        tl_table_add(table, "scalar");
    else if (json_array_size(shape) > MOST_AXES)
        tl_table_add(table, "%zu axes", json_array_size(shape));
    else
        tl_table_list(table, shape, "x");
}

static void add_tensors(tl_table *table, const char *role, const json_t *tensors)
{
    for (size_t i = 0; i < json_array_size(tensors) && i < MOST_TENSORS; i++) {
        const json_t *tensor = json_array_get(tensors, i);
        tl_table_add(table, "%s\t%s\t", role, tl_json_get_text(tensor, "name"));
        add_shape(table, json_object_get(tensor, "shape"));
        tl_table_add(table, "\n");
    }
    if (json_array_size(tensors) > MOST_TENSORS)
        tl_table_add(table, "%s\t...\t%zu in all\n", role, json_array_size(tensors));
}

/* The operations of the step that comes last among the costliest. */
static double least_shown_flops(const json_t *steps)
{
    double best[COSTLIEST] = {0};
    size_t i;
    const json_t *step;
    json_array_foreach (steps, i, step) {
        double flops = tl_json_get_number(step, "flops");
        for (int place = 0; place < COSTLIEST; place++) {
            double displaced = fmin(flops, best[place]);
            best[place] = fmax(flops, best[place]);
            flops = displaced;
        }
    }
    return best[COSTLIEST - 1];
}

static void add_step(tl_table *table, size_t number, const json_t *step, bool in_full)
{
    const char *formula = tl_json_get_text(step, "formula");
    size_t length = strlen(formula);
    if (!in_full && length > LONGEST_FORMULA)
        for (length = LONGEST_FORMULA; length > 0 && formula[length] != ' ';)
            length--;
    tl_table_add(table, "%zu\t%s%s\t", number + 1, tl_json_get_text(step, "kernel"),
                 json_is_true(json_object_get(step, "blocked")) ? ", in blocks" : "");
    add_shape(table, json_object_get(step, "shape"));
    tl_table_add(table, "\t%s\t%s\t%.*s%s\n", tl_show_count(tl_json_get_number(step, "flops")).text,
                 tl_show_bytes(tl_json_get_number(step, "bytes")).text, (int)length, formula,
                 formula[length] ? " ..." : "");
}

static void print_steps(FILE *out, const json_t *steps, bool every_step)
{
    bool is_cut = !every_step && json_array_size(steps) > SHORT_PLAN;
    double least = is_cut ? least_shown_flops(steps) : 0;
    tl_table table = {.alignment = "rllrrl"};
    tl_table_add(&table, "step\tkernel\tshape\toperations\ttraffic\tformula\n");
    size_t i, ties = COSTLIEST;
    const json_t *step;
    json_array_foreach (steps, i, step)
        ties -= is_cut && tl_json_get_number(step, "flops") > least;
    json_array_foreach (steps, i, step) {
        double flops = tl_json_get_number(step, "flops");
        bool takes_tie = flops == least && ties > 0;
        ties -= takes_tie;
        if (!is_cut || flops > least || takes_tie)
            add_step(&table, i, step, every_step);
    }
    tl_table_print(&table, out);
    if (is_cut)
        fprintf(out, "  These are the %d costliest of %zu steps; --verbose lists them all.\n",
                COSTLIEST, json_array_size(steps));
}

static void add_cost(tl_table *table, const char *name, const json_t *cost)
{
    tl_table_add(table, "%s\t%s\t%s\t%s\t%.2f\t%.2f\n", name,
                 tl_show_count(tl_json_get_number(cost, "flops")).text,
                 tl_show_bytes(tl_json_get_number(cost, "bytes")).text,
                 tl_show_bytes(tl_json_get_number(cost, "peak_bytes")).text,
                 tl_json_get_number(cost, "log2_multiply_adds"),
                 tl_json_get_number(cost, "log2_largest_tensor"));
}

void tl_print_explanation(FILE *out, const json_t *explanation, bool every_step)
{
    tl_print_heading(out, explanation);
    tl_table table = {0};
    add_tensors(&table, "input", json_object_get(explanation, "inputs"));
    add_tensors(&table, "output", json_object_get(explanation, "outputs"));
    fputc('\n', out);
    tl_table_print(&table, out);

    fprintf(out, "\nPlan for %s\n", tl_json_get_text(explanation, "backend"));
    print_steps(out, json_object_get(explanation, "steps"), every_step);

    table.alignment = "lrrrrr";
    tl_table_add(&table,
                 "total\toperations\ttraffic\tpeak memory\tlog2 multiply-adds\tlog2 largest\n");
    add_cost(&table, "before", json_object_get(explanation, "cost_before"));
    add_cost(&table, "after", json_object_get(explanation, "cost"));
    fputc('\n', out);
    tl_table_print(&table, out);
}
