/* Rules and fixpoints: the graphs that they become, their tables, and long programs of them. */
#include <glob.h>
#include <math.h>

#include "tests/frontend/helpers.h"
#include "tests/harness/command.h"

static const tl_node *first_output(const tl_module *module)
{
    return module->graph->outputs.items[0];
}

static void a_rule_is_one_flat_node(void)
{
    tl_module *module =
        compile_program("E(0, 1, 2).\n"
                        "P(x, 1, x) <- E(x, y, z), E(y, z, w), NOT E(z, x, y), y != w");
    const tl_node *rule = first_output(module);
    CHECK(module->graph->nodes.count == 1 && rule->is_boolean);
    CHECK(rule->reducer == TL_REDUCE_MAX && rule->rank == 3 && rule->index_count == 6);
    CHECK(rule->body->op == TL_OP_MIN && rule->body->count == 6);
    tl_module_destroy(module);
}

static void a_fixpoint_holds_what_depends_on_its_members(void)
{
    tl_source source = source_of("D[0] min= 0\nD[y] min= D[x] + 2 W[x, y]\nR[x] = 2 D[x]");
    source.max_rounds = 7;
    outcome result = load(source);
    const tl_node *distance = first_output(result.module)->operands.items[0];
    REQUIRE(distance->fixpoint != NULL);
    CHECK(distance->recursion == TL_REDUCE_MIN && distance->background == INFINITY);
    CHECK(distance->fixpoint->max_rounds == 7 && distance->fixpoint->members.count == 3);
    CHECK(tl_module_equation(result.module, distance).line == 2);
    CHECK(!first_output(result.module)->fixpoint);
    release(&result);
}

static void a_negative_cycle_runs_out_of_rounds(void)
{
    command_result result = run_shell("tlbench run --max-rounds 50 -e 'input W[x,y] = "
                                      "[[inf,1],[-2,inf]]\nD[0] min= 0\nD[y] min= D[x] + W[x,y]'");
    CHECK_STATUS(result, 1);
    CHECK_CONTAINS(result.err, ":3:1: error: D[");
    CHECK_CONTAINS(result.err, "still changes after 50 rounds");
}

static void the_steps_of_several_rules_have_different_names(void)
{
    command_result result = run_shell("tlbench explain examples/passes/seminaive.tl");
    CHECK_CONTAINS(result.out, "%Path.new[");
    CHECK_CONTAINS(result.out, "max(%Path.1[x, y], %Path.2[x, y])");
}

static void a_long_relation_is_printed_as_its_facts(void)
{
    CHECK_CONTAINS(run_shell("tlbench run -e 'E(17, 90). P(y, x) <- E(x, y)'").out,
                   "1 not zero\n  90  17  1\n");
}

/* The table is given as E. */
static void check_with_table(const char *program, const char *table, const char *values)
{
    write_scratch_file("e.csv", table);
    tl_source source = source_of(program);
    source.files = &(tl_input_file){"E", scratch_path("e.csv")};
    source.file_count = 1;
    source.tables.header = TL_HEADER_NO;
    outcome result = evaluate(source);
    check_cells(&result.outputs, values, program);
    check_round_trip(&result, source.tables);
    release(&result);
}

static void tables_join_facts_and_rules(void)
{
    check_with_table("E(x, y) <- E(y, x)\nE(2, 2).", "0,1\n", "0 1 0 1 0 0 0 0 1");
    check_with_table("E(cy, ann).\nP(x) <- E(x, y), E(y, _)", "ann,bob\n", "0 0 1");
    check_with_table("P(y) <- E(\"zed\", y)\nP(y) <- E(y, _)", "ann,bob\n", "1 0 0");
    check_with_table("P(x) <- E(x, y), E(y, _)", "x,y\ny,z\n", "1 0 0");
    check_with_table("P(x) <- E(x, _)", "0,1,0.4\n1,1,0.5\n", "0 1");
    check_with_table("E(-1, 0).\nP(x) <- E(x, _), x < 5", "10,0\n2,0\n", "1 1 0");
    check_with_table("input E[x, y] ELSE inf\nD[914328887] min= 0\nD[y] min= D[x] + E[x, y]",
                     "914328887,34428380,2\n17116707,914328887,3\n", "inf 2 0");
    check_with_table("A(1).\nP(x) <- A(x), NOT E(x, _)", "", "0 1");
    check_with_table("input E[x, y] ELSE inf\nD[bob] min= 0\nD[y] min= D[x] + E[x, y]",
                     "ann,bob,1\nbob,cy,2\n", "inf 0 2");
    check_with_table("Degree[x] += E[x, y]\nDegree[y] += E[x, y]", "ann,bob\nbob,cy\n", "1 2 1");
}

/* The last line first. Each has its number for any @, and the next number for any $. */
static tl_module *compile_lines(const char *start, const char *line, int count)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    REQUIRE(out);
    fputs(start, out);
    for (int i = count - 1; i >= 0; i--)
        for (const char *at = line; *at; at++)
            if (*at == '@' || *at == '$')
                fprintf(out, "%d", i + (*at == '$'));
            else
                fputc(*at, out);
    fclose(out);
    tl_module *module = compile_program(text);
    free(text);
    return module;
}

static void long_programs_compile(void)
{
    enum { COUNT = 20000 };
    tl_module *facts = compile_lines("P(x) <- E(x, _)\n", "E(@, \"n$\").\n", COUNT);
    CHECK(facts->graph->inputs.items[0]->spread->count == COUNT);
    tl_module *strata = compile_lines("R0(0).\n", "R$(x) <- NOT R@(x)\n", COUNT);
    CHECK(strata->graph->nodes.count == COUNT && strata->graph->outputs.count == 1);
    tl_module *ring = compile_lines("R0(x) <- R20000(x)\nR0(0).\n", "R$(x) <- R@(x)\n", COUNT);
    CHECK(first_output(ring)->fixpoint->members.count == 2 * (COUNT + 1));
    tl_module *cells = compile_lines("", "M[@, $] = 1\n", COUNT);
    CHECK(tl_node_cells(first_output(cells)) == COUNT * (COUNT + 1.0));
    tl_module *modules[] = {facts, strata, ring, cells};
    for (int i = 0; i < TL_COUNT(modules); i++)
        tl_module_destroy(modules[i]);
}

static void hundreds_of_rules_make_one_relation(void)
{
    tl_module *module = compile_lines("P(0).\nn = SUM x. P(x)\n", "P($) <- P(@), @ < 5\n", 600);
    tl_tensors inputs;
    tl_diag diag;
    REQUIRE_OK(tl_module_load_inputs(module, &inputs, &diag), &diag);
    tl_tensors outputs = run_graph(&tl_backend_reference, NULL, module->graph, &inputs);
    check_cells(&outputs, "6", "600 rules");
    release(&(outcome){module, inputs, outputs});
}

static void the_examples_are_verified_on_a_small_graph(void)
{
    write_scratch_file("graph.csv", "0,1\n0,2\n0,3\n1,2\n1,3\n2,3\n3,4\n4,1\n6,5\n");
    glob_t found;
    REQUIRE(glob("examples/relations/*.tl", 0, NULL, &found) == 0);
    for (size_t i = 0; i < found.gl_pathc; i++)
        CHECK_STATUS(run_shell("file=%s; inputs=$(sed -n 's/^input \\([A-Za-z]*\\).*/--input "
                               "\\1=graph.csv/p' $file); tlbench $file -d Node:7 $inputs -n 1 "
                               "--warmup 0 --phase execution",
                               found.gl_pathv[i]),
                     0);
    globfree(&found);
}

TEST_MAIN(TEST(a_rule_is_one_flat_node), TEST(a_fixpoint_holds_what_depends_on_its_members),
          TEST(a_negative_cycle_runs_out_of_rounds), TEST(tables_join_facts_and_rules),
          TEST(the_steps_of_several_rules_have_different_names),
          TEST(a_long_relation_is_printed_as_its_facts), TEST(long_programs_compile),
          TEST(hundreds_of_rules_make_one_relation),
          TEST(the_examples_are_verified_on_a_small_graph))
