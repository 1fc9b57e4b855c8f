/* The cases in tests/frontend/cases/, each for its value or its error. */
#include <jansson.h>
#include <math.h>
#include <utf8proc.h>

#include "tests/frontend/helpers.h"
#include "tests/harness/random_programs.h"

static const char *text_of(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static void for_each_case(const char *path, void (*check)(const json_t *item))
{
    json_t *file = json_load_file(path, 0, NULL), *cases = json_object_get(file, "cases");
    REQUIRE(json_array_size(cases) > 0);
    for (size_t i = 0; i < json_array_size(cases); i++)
        check(json_array_get(cases, i));
    json_decref(file);
}

static bool matches(const json_t *want, const tl_node *node, int axis, const tl_tensor *got,
                    int64_t *cell)
{
    if (json_is_object(want))
        return node->holds_complex && axis == node->rank - 1 &&
               matches(json_object_get(want, "re"), node, node->rank, got, cell) &&
               matches(json_object_get(want, "im"), node, node->rank, got, cell);
    if (axis == node->rank && json_is_string(want))
        return tl_tensor_get(got, (*cell)++) == strtod(json_string_value(want), NULL);
    if (axis == node->rank)
        return json_is_number(want) &&
               fabs(tl_tensor_get(got, (*cell)++) - json_number_value(want)) < 1e-8;
    bool is_same = (int64_t)json_array_size(want) == node->indices[axis].extent;
    for (size_t i = 0; is_same && i < json_array_size(want); i++)
        is_same = matches(json_array_get(want, i), node, axis + 1, got, cell);
    return is_same;
}

static void check_outputs(const json_t *item, const tl_graph *graph, const tl_tensors *outputs,
                          const char *way)
{
    const json_t *wanted = json_object_get(item, "outputs");
    CHECK(json_object_size(wanted) == (size_t)outputs->count);
    for (int i = 0; i < outputs->count; i++) {
        const tl_node *node = graph->outputs.items[i];
        if (!matches(json_object_get(wanted, node->name), node, 0, &outputs->items[i],
                     &(int64_t){0}))
            FAIL("%s: %s is wrong on %s", text_of(item, "name"), node->name, way);
    }
}

static void check_language_case(const json_t *item)
{
    tl_source source = source_of(text_of(item, "program"));
    const json_t *error = json_object_get(item, "error");
    if (error) {
        int line = check_refused(source, text_of(error, "says"));
        if (line != json_integer_value(json_object_get(error, "line")))
            FAIL("%s: the error is on line %d", text_of(item, "name"), line);
        return;
    }
    outcome result = evaluate(source);
    check_outputs(item, result.module->graph, &result.outputs, "reference");
    if (text_of(item, "note"))
        check_note(result.module, text_of(item, "note"));
    check_round_trip(&result, source.tables);
    release(&result);
}

static void language_cases(void)
{
    for_each_case("tests/frontend/cases/language.json", check_language_case);
}

static void rule_cases(void)
{
    for_each_case("tests/frontend/cases/rules.json", check_language_case);
}

static void check_compiled_case(const json_t *item)
{
    static const char *const levels[] = {"none", "standard"};
    if (json_object_get(item, "error"))
        return;
    outcome program = load(source_of(text_of(item, "program")));
    for (int i = 0; i < TL_COUNT(levels); i++) {
        tl_graph *graph = optimize_copy(program.module->graph, levels[i], NULL);
        tl_tensors outputs = run_graph(&tl_backend_cpu, NULL, graph, &program.inputs);
        check_outputs(item, program.module->graph, &outputs, levels[i]);
        tl_tensors_free(&outputs);
        tl_graph_destroy(graph);
    }
    release(&program);
}

static void model_cases(void)
{
    for_each_case("tests/frontend/cases/models.json", check_language_case);
    for_each_case("tests/frontend/cases/models.json", check_compiled_case);
}

/* An einsum with an arrow and no ellipsis, as plain loops over its labels. */
enum { LABELS = 0x400, MAX_TERMS = 64, MAX_AXES = 8 };

typedef struct {
    int count; /* of operands; the result's term follows theirs */
    int ranks[MAX_TERMS];
    int32_t labels[MAX_TERMS][MAX_AXES];
    int64_t extents[LABELS], positions[LABELS];
    bool is_set[LABELS];
    const outcome *data;
} loops;

static void read_terms(loops *l, const char *equation)
{
    for (int32_t label; *equation;) {
        equation += utf8proc_iterate((const utf8proc_uint8_t *)equation, -1, &label);
        if (label == ',' || label == '>')
            l->count++;
        else if (label != '-')
            l->labels[l->count][l->ranks[l->count]++] = label;
    }
    for (int i = 0; i < LABELS; i++)
        l->extents[i] = 1;
    for (int term = 0; term < l->count; term++)
        for (int axis = 0; axis < l->ranks[term]; axis++) {
            int64_t extent = l->data->module->graph->inputs.items[term]->indices[axis].extent;
            if (extent != 1)
                l->extents[l->labels[term][axis]] = extent;
        }
}

static double operand_cell(const loops *l, int term)
{
    int64_t cell = 0;
    for (int axis = 0; axis < l->ranks[term]; axis++) {
        int64_t extent = l->data->module->graph->inputs.items[term]->indices[axis].extent;
        cell = cell * extent + (extent == 1 ? 0 : l->positions[l->labels[term][axis]]);
    }
    return tl_tensor_get(&l->data->inputs.items[term], cell);
}

/* The product of the operands from `term` on, summed over their labels that are not yet set. */
static double sum_from(loops *l, int term)
{
    if (term == l->count)
        return 1;
    for (int axis = 0; axis < l->ranks[term]; axis++) {
        int32_t label = l->labels[term][axis];
        if (l->is_set[label])
            continue;
        double sum = 0;
        l->is_set[label] = true;
        for (l->positions[label] = 0; l->positions[label] < l->extents[label];
             l->positions[label]++)
            sum += sum_from(l, term);
        l->is_set[label] = false;
        return sum;
    }
    return operand_cell(l, term) * sum_from(l, term + 1);
}

/* Loops over 60 labels would never end, so a long chain of 2x2 matrices is multiplied out. */
static double chain_cell(const tl_tensors *matrices, int64_t cell)
{
    double row[2] = {cell < 2, cell >= 2};
    for (int i = 0; i < matrices->count; i++) {
        const double *m = matrices->items[i].data, first = row[0] * m[0] + row[1] * m[2];
        row[1] = row[0] * m[1] + row[1] * m[3];
        row[0] = first;
    }
    return row[cell % 2];
}

static double expected_cell(loops *l, int64_t cell)
{
    if (l->count > 50)
        return chain_cell(&l->data->inputs, cell);
    for (int axis = l->ranks[l->count] - 1; axis >= 0; axis--) {
        int32_t label = l->labels[l->count][axis];
        l->is_set[label] = true;
        l->positions[label] = cell % l->extents[label];
        cell /= l->extents[label];
    }
    return sum_from(l, 0);
}

static void check_einsum_values(const json_t *item, tl_source source)
{
    outcome result = evaluate(source);
    loops l = {.data = &result};
    read_terms(&l, text_of(item, "means") ? text_of(item, "means") : source.text);
    const tl_node *out = result.module->graph->outputs.items[0];
    bool is_right = out->rank == l.ranks[l.count] && strcmp(out->name, "out") == 0;
    for (int axis = 0; is_right && axis < out->rank; axis++)
        is_right = out->indices[axis].extent == l.extents[l.labels[l.count][axis]];
    for (int64_t cell = 0; is_right && cell < result.outputs.items[0].cells; cell++) {
        double want = expected_cell(&l, cell), got = tl_tensor_get(&result.outputs.items[0], cell);
        is_right = fabs(got - want) <= 1e-7 * fabs(want);
    }
    CHECK(is_right);
    if (!is_right)
        FAIL("%s is wrong", text_of(item, "name"));
    check_round_trip(&result, source.tables);
    release(&result);
}

static void check_einsum_case(const json_t *item)
{
    tl_source source = source_of(text_of(item, "equation"));
    source.is_einsum = true;
    source.shapes = text_of(item, "shapes");
    if (text_of(item, "says")) {
        check_refused(source, text_of(item, "says"));
        return;
    }
    if (strcmp(text_of(item, "name"), "loop-count-2-to-32") == 0) {
        tl_module *module; /* too slow for plain loops: count it, then run a smaller one */
        tl_diag diag;
        REQUIRE_OK(tl_module_compile(&source, &module, &diag), &diag);
        const tl_node *out = module->graph->outputs.items[0];
        CHECK(tl_node_volume(out, 0, out->index_count) == 0x1p32);
        tl_module_destroy(module);
        source.shapes = "2x2x9x7,2x2x9x7";
    }
    check_einsum_values(item, source);
}

static void einsum_cases(void)
{
    for_each_case("tests/frontend/cases/einsum.json", check_einsum_case);
}

static void a_nan_in_a_summed_axis_reaches_every_cell(void)
{
    outcome result = evaluate(source_of("input v[k] = [nan, nan, 1]\n"
                                        "input M[k, j] = [[nan, nan], [nan, nan], [1, 2]]\n"
                                        "out[j] = v[k] M[k, j]"));
    CHECK(isnan(tl_tensor_get(&result.outputs.items[0], 0)));
    CHECK(isnan(tl_tensor_get(&result.outputs.items[0], 1)));
    release(&result);
}

static void random_programs_print_as_themselves(void)
{
    for (uint64_t seed = 0; seed < 100; seed++) {
        char *text = random_program(seed);
        outcome result = evaluate(source_of(text));
        check_round_trip(&result, (tl_table_format){0});
        release(&result);
        free(text);
    }
}

TEST_MAIN(TEST(language_cases), TEST(rule_cases), TEST(model_cases), TEST(einsum_cases),
          TEST(a_nan_in_a_summed_axis_reaches_every_cell),
          TEST(random_programs_print_as_themselves))
