/* Which inputs are sparse, what they list, and that storage changes nothing that is said of them.
 */
#include <math.h>
#include <unistd.h>

#include "driver/cell_walk.h"
#include "driver/tensors.h"
#include "tests/frontend/helpers.h"
#include "tests/harness/command.h"

static const tl_node *first_node(const outcome *result)
{
    return result->module->graph->inputs.items[0];
}

static outcome load_table(const char *program, const char *table)
{
    write_scratch_file("e.csv", table);
    tl_source source = source_of(program);
    source.dtype = "f32";
    source.files = &(tl_input_file){"E", scratch_path("e.csv")};
    source.file_count = 1;
    return load(source);
}

/* Sorted, each cell once, and none with the background. */
static void check_list(const outcome *result, int64_t count)
{
    const tl_tensor *list = &result->inputs.items[0];
    const tl_node *node = first_node(result);
    REQUIRE(node->is_sparse && list->is_sparse);
    CHECK(list->cells == count && list->background == node->background);
    double last = -1;
    bool is_right = true;
    for (int64_t cell = 0; cell < list->cells; cell++) {
        double offset = 0;
        for (int axis = 0; axis < node->rank; axis++) {
            int32_t position = tl_tensor_axis(list, axis)[cell];
            is_right &= position >= 0 && position < node->indices[axis].extent;
            offset = offset * (double)node->indices[axis].extent + position;
        }
        is_right &= offset > last && tl_tensor_listed(list, cell) != list->background;
        last = offset;
    }
    CHECK(is_right);
}

static double cell_of(const outcome *result, int64_t row, int64_t column)
{
    return tl_cell_at(&result->inputs.items[0], first_node(result), (int64_t[]){row, column});
}

static void a_thin_table_lists_its_cells(void)
{
    const char *table = "9000,2,3\n5,4000,0\n5,1,inf\n9000,2,3\n0,0,1e-60\n";
    outcome plain = load_table("s = E[x, y]", table);
    check_list(&plain, 2);
    CHECK(cell_of(&plain, 9000, 2) == 3 && cell_of(&plain, 5, 4000) == 0);
    const tl_spread *spread = first_node(&plain)->spread; /* which may not depend on the values */
    CHECK(spread->count == 4 && spread->distinct[0] == 3 && spread->distinct[1] == 4);
    outcome roads = load_table("input E[x, y] ELSE inf; s = MIN x, y. E[x, y]", table);
    check_list(&roads, 3);
    CHECK(cell_of(&roads, 5, 4000) == 0 && cell_of(&roads, 1, 1) == INFINITY);
    release(&plain);
    release(&roads);
}

static void a_full_table_is_dense(void)
{
    outcome result = load_table("input E[x, y] ELSE 7; s = E[x, y]", "0,0,2\n1,1,0\n");
    CHECK(!first_node(&result)->is_sparse);
    check_cells(&result.inputs, "2 7 7 0", "a full table");
    release(&result);
}

static void a_relation_is_its_facts_and_its_rows(void)
{
    outcome result =
        load_table("E(3, 3). E(0, 1). S(x) <- E(x, _)", "0,1,1\n1,2,0.4\n2,0,0.5\n2,0,9\n");
    check_list(&result, 3);
    CHECK(first_node(&result)->is_boolean && !result.inputs.items[0].data);
    CHECK(cell_of(&result, 2, 0) == 1 && cell_of(&result, 1, 2) == 0 &&
          cell_of(&result, 3, 3) == 1);
    release(&result);
}

static void density_lists_that_share(void)
{
    static const struct {
        const char *program;
        int64_t count;
    } cases[] = {
        {"index x, y : 1000000; input E[x, y] DENSITY 1e-8; s = E[x, y]", 10000},
        {"index x, y, z : 11; input E[x, y, z] DENSITY 0.5; s = E[x, y, z]", 666},
        {"index x : 9; input E[x] ~ uniform(1, 9) DENSITY 1 ELSE inf; s = E[x]", 9},
        {"index x, y : 50; input E[x, y] DENSITY 0; s = E[x, y]", 0},
        {"index x, y : 50; input E[x, y] DENSITY 0.1 ELSE 1; s = E[x, y]", 0},
    };
    for (int i = 0; i < TL_COUNT(cases); i++) {
        outcome result = load(source_of(cases[i].program)),
                again = load(source_of(cases[i].program));
        check_list(&result, cases[i].count);
        CHECK(tl_tensors_digest(&result.inputs) == tl_tensors_digest(&again.inputs));
        release(&result);
        release(&again);
    }
}

static void drawn_cells_depend_on_the_seed_alone(void)
{
    tl_source source =
        source_of("index x, y : 300; input E[x, y] ~ uniform(1, 9) DENSITY 0.01; s = E[x, y]");
    outcome wide = load(source);
    source.dtype = "f32";
    outcome narrow = load(source);
    source.seed = 1;
    outcome other = load(source);
    const tl_node *node = first_node(&wide);
    CHECK(tl_tensor_error(narrow.inputs.items, wide.inputs.items, node) < 1e-6);
    CHECK(tl_tensor_error(other.inputs.items, wide.inputs.items, node) > 0.5);
    CHECK(tl_tensors_digest(&other.inputs) != tl_tensors_digest(&narrow.inputs));
    release(&wide);
    release(&narrow);
    release(&other);
}

static char *as_npy(const outcome *result, size_t *length)
{
    char *bytes;
    FILE *out = open_memstream(&bytes, length);
    REQUIRE(out);
    tl_npy_write(out, first_node(result), result->inputs.items);
    fclose(out);
    return bytes;
}

static void thin_bernoulli_has_the_dense_values(void)
{
    tl_source source =
        source_of("index x : 131; index y : 97; input E[x, y] ~ bernoulli(0.01); s = E[x, y]");
    outcome sparse = load(source);
    source.may_be_bound = true;
    outcome dense = load(source);
    const tl_node *node = first_node(&dense);
    REQUIRE(!node->is_sparse);
    double count = tl_count_other_cells(dense.inputs.items, node, 0);
    CHECK(count > 80 && count < 180);
    check_list(&sparse, (int64_t)count);
    CHECK(tl_count_other_cells(sparse.inputs.items, node, 1) == 131 * 97 - count);
    CHECK(tl_tensor_error(sparse.inputs.items, dense.inputs.items, node) == 0);
    size_t lengths[2];
    char *files[] = {as_npy(&sparse, &lengths[0]), as_npy(&dense, &lengths[1])};
    CHECK(lengths[0] == lengths[1] && memcmp(files[0], files[1], lengths[0]) == 0);
    free(files[0]);
    free(files[1]);
    release(&sparse);
    release(&dense);
}

static void a_copy_is_equal_until_a_cell_moves(void)
{
    outcome result = load_table("s = E[x, y]", "0,1\n70,80\n");
    tl_tensors copy;
    tl_diag diag;
    REQUIRE_OK(tl_tensors_copy(&copy, &result.inputs, &diag), &diag);
    CHECK(tl_tensors_digest(&copy) == tl_tensors_digest(&result.inputs));
    CHECK(tl_tensor_error(copy.items, result.inputs.items, first_node(&result)) == 0);
    tl_tensor_axis(copy.items, 1)[0] = 2;
    CHECK(tl_tensors_digest(&copy) != tl_tensors_digest(&result.inputs));
    CHECK(tl_tensor_error(copy.items, result.inputs.items, first_node(&result)) == 1);
    tl_tensors_free(&copy);
    release(&result);
}

static void compiling_again_reads_no_file(void)
{
    static const char *const files[][2] = {
        {"ids.csv", "914328887,007\n17116707,7\n"},
        {"dense.csv", "0.5,0\n0,2\n"},
        {"e.mtx", "%%MatrixMarket matrix coordinate pattern general\n2 2 1\n1 2\n"}};
    for (int i = 0; i < TL_COUNT(files); i++) {
        write_scratch_file(files[i][0], files[i][1]);
        tl_source source = source_of("S[x, y] = E[x, y]");
        source.files = &(tl_input_file){"E", scratch_path(files[i][0])};
        source.file_count = 1;
        outcome first = load(source), again = {0};
        CHECK(unlink(source.files->path) == 0);
        tl_diag diag;
        REQUIRE_OK(tl_module_recompile(&source, first.module, &again.module, &diag), &diag);
        REQUIRE_OK(tl_module_load_inputs(again.module, &again.inputs, &diag), &diag);
        CHECK(tl_node_cells(first_node(&again)) == 4);
        CHECK(tl_tensors_digest(&again.inputs) == tl_tensors_digest(&first.inputs));
        release(&again);
        release(&first);
    }
}

TEST_MAIN(TEST(a_thin_table_lists_its_cells), TEST(a_full_table_is_dense),
          TEST(a_relation_is_its_facts_and_its_rows), TEST(density_lists_that_share),
          TEST(drawn_cells_depend_on_the_seed_alone), TEST(thin_bernoulli_has_the_dense_values),
          TEST(a_copy_is_equal_until_a_cell_moves), TEST(compiling_again_reads_no_file))
