#include <string.h>

#include "results/render/text/parts.h"
#include "results/render/text/text.h"

enum { SHORT_PLAN = 60, COSTLIEST = 20, MAX_TENSORS = 12, MAX_AXES = 8, MAX_FORMULA_BYTES = 100 };

static void add_shape(tl_text_table *table, tl_wholes shape)
{
    if (shape.count == 0)
        tl_table_add(table, "scalar");
    else if (shape.count > MAX_AXES)
        tl_table_add(table, "%d axes", shape.count);
    else
        for (int i = 0; i < shape.count; i++)
            tl_table_add(table, "%s%" PRId64, i > 0 ? "x" : "", shape.items[i]);
}

static void add_tensors(tl_text_table *table, const char *role, tl_tensor_summaries tensors)
{
    for (int i = 0; i < tensors.count && i < MAX_TENSORS; i++) {
        tl_table_add(table, "%s\t%s\t", role, tensors.items[i].name);
        add_shape(table, tensors.items[i].shape);
        tl_table_add(table, "\n");
    }
    if (tensors.count > MAX_TENSORS)
        tl_table_add(table, "%s\t...\t%d in all\n", role, tensors.count);
}

/* The operations of the step that comes last among the costliest. */
static double min_shown_flops(const tl_explained_step *steps, int count)
{
    double best[COSTLIEST] = {0};
    for (int i = 0; i < count; i++) {
        double flops = steps[i].flops;
        for (int place = 0; place < COSTLIEST; place++) {
            double displaced = fmin(flops, best[place]);
            best[place] = fmax(flops, best[place]);
            flops = displaced;
        }
    }
    return best[COSTLIEST - 1];
}

static void add_step(tl_text_table *table, int number, const tl_explained_step *step, bool in_full)
{
    const char *formula = step->formula;
    size_t length = strlen(formula);
    if (!in_full && length > MAX_FORMULA_BYTES)
        for (length = MAX_FORMULA_BYTES; length > 0 && formula[length] != ' ';)
            length--;
    tl_table_add(table, "%d\t%" PRId64 "\t%s%s\t", number + 1, step->line, step->kernel,
                 step->blocked ? ", in blocks" : "");
    add_shape(table, step->shape);
    tl_table_add(table, "\t%s\t%s\t%.*s%s\n", tl_show_count(step->flops).text,
                 tl_show_bytes(step->bytes).text, (int)length, formula,
                 formula[length] ? " ..." : "");
}

static void print_steps(FILE *out, const tl_explained_step *steps, int count, bool every_step)
{
    bool is_cut = !every_step && count > SHORT_PLAN;
    double least = is_cut ? min_shown_flops(steps, count) : 0;
    tl_text_table table = {.alignment = "rrllrrl"};
    tl_table_add(&table, "step\tline\tkernel\tshape\toperations\ttraffic\tformula\n");
    int ties = COSTLIEST;
    for (int i = 0; i < count; i++)
        ties -= is_cut && steps[i].flops > least;
    for (int i = 0; i < count; i++) {
        bool takes_tie = steps[i].flops == least && ties > 0;
        ties -= takes_tie;
        if (!is_cut || steps[i].flops > least || takes_tie)
            add_step(&table, i, &steps[i], every_step);
    }
    tl_table_print(&table, out);
    if (is_cut)
        fprintf(out, "  These are the %d costliest of %d steps; --verbose lists them all.\n",
                COSTLIEST, count);
}

static void add_cost(tl_text_table *table, const char *name, const tl_cost_summary *cost)
{
    tl_table_add(table, "%s\t%s\t%s\t%s\t%.2f\t%.2f\n", name, tl_show_count(cost->flops).text,
                 tl_show_bytes(cost->bytes).text, tl_show_bytes(cost->peak_bytes).text,
                 cost->log2_multiply_adds, cost->log2_largest_tensor);
}

void tl_print_explanation(FILE *out, const tl_explanation *explanation, bool every_step)
{
    tl_print_heading(out, &explanation->heading, &explanation->plan, false);
    tl_text_table table = {0};
    add_tensors(&table, "input", explanation->inputs);
    add_tensors(&table, "output", explanation->outputs);
    fputc('\n', out);
    tl_table_print(&table, out);

    fprintf(out, "\nPlan for %s\n", explanation->backend);
    print_steps(out, explanation->steps.items, explanation->steps.count, every_step);

    table.alignment = "lrrrrr";
    tl_table_add(&table,
                 "total\toperations\ttraffic\tpeak memory\tlog2 multiply-adds\tlog2 largest\n");
    add_cost(&table, "before", explanation->cost_before);
    add_cost(&table, "after", explanation->plan.cost);
    fputc('\n', out);
    tl_table_print(&table, out);
    if (explanation->plan.cost->estimated)
        fputs("\n  These are estimates, for one round of any fixpoint. The peak leaves out sparse "
              "results.\n",
              out);
    tl_print_rounds(out, 2, explanation->fixpoints);
}
