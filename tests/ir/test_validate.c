/* The verifier and the printers, on graphs built by hand. */
#include <stdlib.h>

#include "ir/edit.h"
#include "ir/print.h"
#include "ir/validate.h"
#include "tests/harness/check.h"

/* T[i, k] = SUM j. A[i, j] * B[j, k], and Y[i, k] = relu(T[i, k]). */
typedef struct {
    tl_graph *graph;
    tl_node *a, *b, *t, *y;
} sample;

static const tl_expr *product_of(const sample *s)
{
    return tl_binary(s->graph, TL_OP_MUL, tl_load_at(s->graph, s->a, (int[]){0, 2}),
                     tl_load_at(s->graph, s->b, (int[]){2, 1}));
}

static sample make_sample(void)
{
    tl_graph *graph = tl_graph_create(TL_F32);
    REQUIRE(graph != NULL);
    const tl_index i = {4, "i", 0}, j = {5, "j", 0}, k = {6, "k", 0};
    sample s = {.graph = graph};
    s.a = tl_graph_add_input(graph, "A", (tl_index[]){i, j}, 2);
    s.b = tl_graph_add_input(graph, "B", (tl_index[]){j, k}, 2);
    s.t = tl_graph_add_node(graph, "T", (tl_index[]){i, k, j}, 2, 3);
    tl_node_define(graph, s.t, TL_REDUCE_SUM, product_of(&s), NULL);
    s.y = tl_graph_add_node(graph, "Y", (tl_index[]){i, k}, 2, 2);
    tl_node_define(graph, s.y, TL_REDUCE_NONE,
                   tl_unary(graph, TL_OP_RELU, tl_load_at(graph, s.t, NULL)), NULL);
    tl_graph_add_output(graph, s.y);
    tl_graph_sort(graph);
    return s;
}

static sample make_blocked_sample(void)
{
    sample s = make_sample();
    tl_region *region = TL_NEW(&s.graph->arena, tl_region, 1);
    region->loop_count = 1;
    region->loops = tl_arena_copy(&s.graph->arena, &(tl_loop){4, 2}, 1, sizeof(tl_loop));
    s.t->region = s.y->region = region;
    s.t->indices[0].loop = s.y->indices[0].loop = 1;
    tl_graph_sort(s.graph);
    return s;
}

/* NULL for no fault. Destroys the sample. */
static void check_fault(sample s, const char *fault)
{
    tl_diag diag = {0};
    CHECK((tl_graph_validate(s.graph, &diag) == TL_OK) == !fault);
    if (fault)
        CHECK_CONTAINS(diag.text, fault);
    tl_graph_destroy(s.graph);
}

static void check_body_fault(sample s, const tl_expr *body, const char *fault)
{
    s.y->body = body;
    tl_graph_sort(s.graph);
    check_fault(s, fault);
}

static void accepts_sound_graphs(void)
{
    check_fault(make_sample(), NULL);
    check_fault(make_blocked_sample(), NULL);
}

static void rejects_wrong_formulas(void)
{
    sample s = make_sample();
    check_body_fault(s, tl_index_of(s.graph, 2), "an index that it does not have");
    s = make_sample();
    check_body_fault(s, tl_reduced(s.graph, TL_REDUCE_SUM), "outside the epilogue");
    s = make_sample();
    check_body_fault(s, tl_unary(s.graph, TL_OP_ANY, s.y->body), "argument of the wrong type");
    s = make_sample();
    check_body_fault(s, tl_binary(s.graph, TL_OP_BIT, s.y->body, tl_const(s.graph, 0)),
                     "stores the wrong type");
    s = make_sample();
    check_body_fault(s, tl_binary(s.graph, TL_OP_MOD, s.y->body, tl_const(s.graph, 2)),
                     "whole division");
    s = make_sample();
    const tl_expr *computed = tl_load_at(s.graph, s.t, NULL);
    check_body_fault(s, tl_load(s.graph, s.a, (const tl_expr *[]){computed, computed}),
                     "neither a position nor a look-up");
    s = make_sample();
    check_body_fault(s, tl_load_at(s.graph, s.y, NULL), "computed later");

    s = make_sample();
    s.t->reducer = TL_REDUCE_NONE;
    check_fault(s, "exactly when it binds an index");
    s = make_sample();
    s.t->reducer = TL_REDUCE_BIT_OR;
    check_fault(s, "a reducer for the wrong type");
    s = make_sample();
    s.t->epilogue = tl_index_of(s.graph, 2);
    check_fault(s, "a bound index in its epilogue");
}

static void rejects_stale_lists(void)
{
    sample s = make_sample();
    s.y->body = tl_load_at(s.graph, s.a, NULL);
    check_fault(s, "stale list of operands");
    s = make_sample();
    s.t->load_count++;
    check_fault(s, "stale list of readers");
    s = make_sample();
    s.t->is_output = true;
    check_fault(s, "marked as an output");
    s = make_sample();
    tl_graph_add_output(s.graph, s.y);
    check_fault(s, "listed once");
    s = make_sample();
    s.t->id = s.a->id;
    check_fault(s, "no id of its own");
}

static void rejects_wrong_regions(void)
{
    sample s = make_blocked_sample();
    check_body_fault(s, tl_load_at(s.graph, s.t, (int[]){1, 0}), "outside the block");
    s = make_blocked_sample();
    s.y->indices[0].loop = 0;
    check_fault(s, "lacks one of the loops");
    s = make_blocked_sample();
    s.t->indices[2].loop = 1;
    check_fault(s, "on a bound index");
    s = make_blocked_sample();
    s.t->region->loops[0].extent = 5;
    check_fault(s, "not its loop's");
    s = make_blocked_sample();
    s.t->region->loops[0].block = 0;
    check_fault(s, "does not fit its loop");
}

/* Destroys the sample. */
static void check_printed(sample s, bool as_dot, const char *expected)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    REQUIRE(out != NULL);
    if (as_dot)
        CHECK(tl_print_dot(out, s.graph));
    else
        tl_print_graph(out, s.graph);
    fclose(out);
    CHECK_CONTAINS(text, expected);
    free(text);
    tl_graph_destroy(s.graph);
}

static void prints_text(void)
{
    check_printed(make_blocked_sample(), false,
                  "input A[i, j]  # i:4 j:5\n"
                  "input B[j, k]  # j:5 k:6\n"
                  "region 4 in blocks of 2 {\n"
                  "  local T[i, k] = SUM j. A[i, j] * B[j, k]  # i:4/2 k:6 j:5\n"
                  "  output Y[i, k] = relu(T[i, k])  # i:4/2 k:6\n"
                  "}\n");
    sample s = make_sample();
    s.t->indices[2].name = "i";
    check_printed(s, false, "T[i_0, k] = SUM i_2. A[i_0, i_2] * B[i_2, k]");
}

static void prints_the_brackets_that_matter(void)
{
    sample s = make_sample();
    const tl_expr *sum = tl_reduced(s.graph, TL_REDUCE_SUM);
    s.t->epilogue = tl_not(s.graph, tl_not(s.graph, sum));
    check_printed(s, false, "T[i, k] = 1 - (1 - (SUM j. A[i, j] * B[j, k]))");
    s = make_sample();
    sum = tl_reduced(s.graph, TL_REDUCE_SUM);
    s.t->epilogue = tl_binary(s.graph, TL_OP_POW, tl_unary(s.graph, TL_OP_NEG, sum), sum);
    check_printed(s, false, "T[i, k] = (-@) ^ @ where @ = SUM j. A[i, j] * B[j, k]");
}

static void prints_dot_with_names_as_text(void)
{
    check_printed(make_sample(), true, "n0 -> n2;\n  n1 -> n2;\n  n2 -> n3;\n}");
    check_printed(make_blocked_sample(), true, "subgraph cluster_2");
    sample s = make_sample();
    s.a->name = "\"\\N&lt;";
    check_printed(s, true, "label=\"input \\\"\\\\N&amp;lt;[i, j]\\ni:4 j:5\"");
}

TEST_MAIN(TEST(accepts_sound_graphs), TEST(rejects_wrong_formulas), TEST(rejects_stale_lists),
          TEST(rejects_wrong_regions), TEST(prints_text), TEST(prints_the_brackets_that_matter),
          TEST(prints_dot_with_names_as_text))
