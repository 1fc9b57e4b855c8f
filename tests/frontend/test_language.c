/* The corners of the language: spellings, sizes, members, notes, lowering and limits. */
#include "frontend/bounds.h"
#include "tests/frontend/helpers.h"

#define X "input x[j] = [1, -1, 2]\n"

static void check_values(const char *text, const char *values)
{
    outcome result = evaluate(source_of(text));
    check_cells(&result.outputs, values, text);
    check_round_trip(&result, (tl_table_format){0});
    release(&result);
}

static void any_word_is_a_variable_of_a_rule(void)
{
    static const char *const words[] = {"and",    "OR",     "not",  "implies", "exists", "Forall",
                                        "if",     "then",   "else", "in",      "sum",    "max",
                                        "argmax", "exp",    "pi",   "true",    "index",  "domain",
                                        "input",  "output", "size", "grad",    "nan",    "density"};
    for (int i = 0; i < TL_COUNT(words); i++) {
        char text[200];
        snprintf(text, sizeof text, "E(0, 1). E(1, 1). E(2, 0).\nP(%s) <- E(x, %s), x < %s",
                 words[i], words[i], words[i]);
        check_values(text, "0 1 0");
    }
}

static void programs_as_people_type_them(void)
{
    static const char *const cases[][2] = {
        {"\xef\xbb\xbfinput a = 2\r\n\ts\u00a0=\u00a0a\r\n", "2"},
        {"s = 2. + .5 − 1e−1 + 2**3", "10.4"},
        {"s = 6 ÷ 4 × 2; t = 2^3^2; u = -2^2; v = 2^-1", "3 512 -4 0.5"},
        {"domain R : {a, “b c”}\nindex r : R\ninput v[r] = [3, 4]\ns = v[“b c”] + v['a']", "7"},
        {"input größe[α’] = [1, 2]\n和 = größe[α']", "3"},
        {"input caf\u00e9 = 2; s = cafe\u0301", "2"},
        {"s = SUM i IN 4. i\nt = sum i ∈ 3.2 i", "6 6"},
        {X "s = ReLU(x[j] x[j]) + MAX(1, 2)", "8"},
        {X "y[j] = x[j]\n  - 1\n  + 10 *\n 2", "20 18 21"},
        {X "y[j] = IF x[j] > 0\n THEN 1\n ELSE 2;;", "1 2 1"},
        {X "s = j (x[j] + 1)", "6"},
        {X "input c = 3\ny[j] = c (x[j])^2", "3 3 12"},
        {"input index[i] = [1, 2]\ndomain[i] = index[i]\noutput = domain[i]", "3"},
        {"input pi[s] = [1, 2]\nt = pi[s]; u = TRUE", "3 1"},
        {X "; -x[0]; -x[1]", "-1 1"},
        {X "y[j] = 0 sign[j] Sign[j] + sign(x[j])", "1 -1 1"},
        {X "L = x[j]^2; GRAD(L, x[2]) + 0 * GRAD", "4"},
    };
    for (int i = 0; i < TL_COUNT(cases); i++)
        check_values(cases[i][0], cases[i][1]);
}

static void meanings(void)
{
    static const char *const cases[][2] = {
        {X "y[j] = x[j] / SUM j. x[j]", "0.5 -0.5 1"},
        {X "s = SUM k IN 4. x[j] x[j]", "24"},
        {X "s = x[j] / x[k] x[j] / 2", "1.5"},
        {X "s = x[j] x[k] / x[j]", "6"},
        {X "index j : 3\ny[j] = x[size(j) - 1 - j] + x[j / (1 + 1)] + x[(0 - j) % 3]", "4 2 -1"},
        {X "y[j] = step(x[j])\noutput x, y, x", "1 -1 2 1 0 1"},
        {X "s = MAX k IN 0. x[0]; t = MIN k IN 0. 1; u = PROD k IN 0. 5", "-inf inf 1"},
        {X "strategy hard_boolean\ny[j] = IF x[j] / 2 THEN 7 ELSE NOT x[j]", "7 1 7"},
        {X "FORALL k IN 0. x(j)", "1 1 1"},
        {X "x(\"a\") + 10 x(\"b\") + 100 x(\"a\")", "91"},
        {X "input t[p] = [2, 0]\nx(t(p))", "2 1"},
        {"input E[i, j] = []\ns = E[i, j]", "0"},
        {"input a[i] = [1, 2]\ninput b[i] = [1, 2, 3]\ns = a[i]\ni = b[k]", "3 6"},
        {"domain A : {p, q}; domain B : {q, p}; index a : A; index b : B\n"
         "input u[a] = [1, 2]; input v[b] = [3, 4]; s = u[q] + v[q]",
         "5"},
    };
    for (int i = 0; i < TL_COUNT(cases); i++)
        check_values(cases[i][0], cases[i][1]);
}

static void mistakes(void)
{
    static const char *const cases[][2] = {
        {"", "the program is empty"},
        {"# nothing\nindex i : 3", "the program is empty"},
        {"s = \xff", "not UTF-8"},
        {"s = 1 000", "no spaces inside one"},
        {"s = x[i]²", "write a power with ^"},
        {"s = (1]", "does not match"},
        {"s = 1)", "closes nothing"},
        {"s = 1 +", "expected a value after '+'"},
        {"p(\"a)", "never closed"},
        {"s = 1e999", "too large"},
        {"p(x) AND x<-1", "write `< -`"},
        {"domian P : 3", "did you mean 'domain'"},
        {"FORAL x. p(x)", "did you mean 'FORALL'"},
        {"dtype f65\ns = 1", "did you mean 'f64'"},
        {"input a[i] ~ nromal(0, 1)", "did you mean 'normal'"},
        {"input a[i] ~ bernoulli(2)", "probability"},
        {"input a[i] = 3", "nested differently"},
        {"index i : 2.5", "whole number"},
        {"index i : 2\nindex i : 3", "already declared on line 1"},
        {"domain R : {a, a}", "listed twice"},
        {"domain R : {admin}\nindex r : R\np(r) AND p(\"admn\")", "did you mean 'admin'"},
        {"index i : 3\ni[j] = 1", "both a tensor and an index"},
        {"p(x, y) AND x(y, z)", "both a tensor and an index"},
        {"exp[i] = a[i]", "is a function"},
        {"mean[i] = a[i]", "is a reducer"},
        {"p(x)\nrule1 = 2", "both a formula and a tensor"},
        {"s = t[i]\nt[i] = s", "does not step along an index: s reads t, which reads s"},
        {"total = 1\noutput totl", "did you mean 'total'"},
        {"s = a[i * j]", "by numbers only"},
        {"s = a[i / 0]", "positive numbers only"},
        {"s = a[0.5]", "must be whole"},
        {"y[i] = swish(a[i])", "unknown function 'swish'"},
        {X "input t[p] = [0, 3]\ns = x[t[p]]", "its cell 1 holds 3"},
        {X "input t[p] = [0.5]\ns = x[t[p]]", "holds 0.5"},
        {"s = max(a[i])", "MAX i."},
        {"s = size(q)", "neither an index here nor a domain"},
        {"s = SOFTMAX j. a[j]", "SOFTMAX leaves j free"},
        {"s = 2^a[j]", "`2^(SUM j. a[j])`"},
        {"index i : 2; index j : 3\ns = a[i]\nt = a[j]", "j is 3 as declared and 2 in a"},
    };
    for (int i = 0; i < TL_COUNT(cases); i++)
        check_refused(source_of(cases[i][0]), cases[i][1]);
}

/* `shapes` has those of the inputs, as in "A:2x3 b:3". */
static void check_shapes(const char *text, tl_size size, const char *shapes)
{
    tl_source source = source_of(text);
    source.sizes = &size;
    source.size_count = size.name != NULL;
    outcome result = load(source);
    char got[200] = "", *end = got;
    for (int i = 0; i < result.inputs.count; i++) {
        const tl_node *input = result.module->graph->inputs.items[i];
        end += sprintf(end, "%s%s", i ? " " : "", input->name);
        for (int axis = 0; axis < input->rank; axis++)
            end += sprintf(end, "%c%d", axis ? 'x' : ':', (int)input->indices[axis].extent);
    }
    CHECK_CONTAINS(got, shapes);
    CHECK(strlen(got) == strlen(shapes));
    release(&result);
}

static void sizes(void)
{
    tl_size none = {0};
    check_shapes("y[i] = A[i, j] b[j]", none, "A:100x100 b:100");
    check_shapes("y[i] = A[i, j] b[j]", (tl_size){"D", 7}, "A:7x7 b:7");
    check_shapes("y[i] = A[i, j] b[j]; index j : 3", (tl_size){"j", 5}, "A:100x5 b:5");
    check_shapes("index i : 3; s = SUM i IN 4. a[i]; t = b[i]", none, "a:4 b:3");
    check_shapes("FORALL x IN Person. p(x)", (tl_size){"Person", 6}, "p:6");
    check_shapes("s = a[i] b[i]; t = b[k] c[k]; input c[n] = [1, 2]", none, "a:2 b:2 c:2");
    check_shapes("index p : 5; index d : 3; y[p] = a[2*p + d - 1] w[d]", none, "a:10 w:3");
    check_shapes("index h : 9; y[h] = a[h / 4] + b[h % 16]", none, "a:3 b:9");
    check_shapes("index p : 5; y[p] = a[p + 1]; s = a[k] b[k]", none, "a:6 b:6");
    check_shapes("y[i] = a[i + 1] - a[i]", none, "a:100");
    check_shapes("s = a[3] + b[250]", none, "a:100 b:251");

    tl_source source = source_of("domain Person : 3; domain Role : {a}; index x : Person; p(x)");
    source.size_count = 1;
    source.sizes = &(tl_size){"Persn", 5};
    check_refused(source, "did you mean 'Person'");
    source.sizes = &(tl_size){"Role", 5};
    check_refused(source, "named members");
}

static void ids_list_domains_and_other_indices(void)
{
    outcome result = load(source_of("domain P : 3; index x : P; index k, b : 2; s = A[x, k] B[b]"));
    const tl_size *sizes = result.module->sizes;
    REQUIRE(result.module->size_count == 3);
    CHECK(strcmp(sizes[0].name, "P") == 0 && sizes[0].size == 3);
    CHECK(strcmp(sizes[1].name, "b") == 0 && strcmp(sizes[2].name, "k") == 0 && sizes[2].size == 2);
    release(&result);
}

static void notes(void)
{
    static const char *const cases[][2] = {
        {"FORALL x IN Person.\n  knows(x, y)", "size 100 is used for Person, y"},
        {"knows(Alice, x)", "Alice looks like a constant"},
        {"kind(x) == leaf", "leaf looks like a constant"},
        {"P(x, y) = Q(x, y)", "to define P"},
        {"knows(x, y) AND knwos(y, z) -> knows(x, z)",
         "knwos is not defined, so it is a random input; did you mean 'knows'"},
        {"Hidden[i] = A[i, j]; s = hidden[i]", "did you mean 'Hidden'"},
        {"s = Weigt[i]; input Weight[i]", "did you mean 'Weight'"},
        {"rleu(x)", "did you mean 'relu'"},
        {"epx(x)", "did you mean 'exp'"},
        {"index p, q : 2; p(q)", "a tensor needs another name"},
    };
    for (int i = 0; i < TL_COUNT(cases); i++) {
        outcome result = load(source_of(cases[i][0]));
        check_note(result.module, cases[i][1]);
        release(&result);
    }
    outcome plain = load(
        source_of("index i : 2\ns = A[i] B[i] W1[i] W2[i] Wq[i] Wk[i] T123[i] T124[i] bias[i] "
                  "bias2[i] bias'[i]\n"
                  "t = gate_q[i] gate_k[i] weightA[i] weightB[i] W_out[i] b_out[i] Wxh[i] Whh[i]\n"
                  "man(i) AND dog(i) AND father(i) AND mother(i)"));
    for (int i = 0; i < plain.module->note_count; i++)
        FAIL("a false alarm: %s", plain.module->notes[i].text);
    release(&plain);
}

static void sums_are_written_out(void)
{
    outcome result = load(source_of("Y[i] = relu(W[i,j] X[j] + b[i])\nL = (W[i,j] X[j] - T[i])^2\n"
                                    "K[i,j] = exp(-(P[i,d] - Q[j,d])^2)"));
    char *text = printed(result.module, false);
    CHECK_CONTAINS(text, "Y[i] = relu((SUM j. W[i, j] X[j]) + b[i])\n"
                         "L = SUM i. ((SUM j. W[i, j] X[j]) - T[i])^2\n"
                         "K[i, j] = exp(-(SUM d. (P[i, d] - Q[j, d])^2))\n");
    free(text);
    release(&result);
}

static void products_are_paired_from_the_left(void)
{
    outcome result = load(source_of("y[i] = A[i,j] B[j,k] x[k] / 2; spare = 1; output y"));
    const tl_graph *graph = result.module->graph;
    REQUIRE(graph->nodes.count == 4 && graph->unused.count == 1);
    tl_node *const *nodes = graph->nodes.items;
    CHECK(nodes[0]->rank == 2 && strcmp(nodes[0]->indices[2].name, "j") == 0);
    CHECK(nodes[1]->rank == 1 && strcmp(nodes[1]->indices[1].name, "k") == 0);
    CHECK(nodes[2]->body->op == TL_OP_DIV && strcmp(nodes[2]->name, "y") == 0);
    release(&result);
}

static void any_size_compiles_and_keeps_its_place(void)
{
    tl_source source = source_of("index i, j, k : 1000000\nT[i,j,k] = a[i] b[j] c[k]\n");
    tl_module *module = compile_program(source.text);
    const tl_node *result = module->graph->outputs.items[0];
    CHECK(tl_node_cells(result) == 1e18 && strcmp(result->name, "T") == 0);
    CHECK(tl_source_locate(&source, result->span.begin).line == 2);
    tl_module_destroy(module);
}

static void columns_count_characters(void)
{
    tl_source source = source_of("\xef\xbb\xbf"
                                 "a\r\n∀ x\r\n");
    tl_place place = tl_source_locate(&source, 10);
    CHECK(place.line == 2 && place.column == 3);
    CHECK(place.whole_line.begin == 6 && place.whole_line.end == 11);
    CHECK(tl_source_locate(&source, 3).column == 1);
}

/* `start`, then `before` that many times with its number for any @, `middle`, and `after`s. */
static char *repeat(const char *start, const char *before, const char *middle, const char *after,
                    int count)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    REQUIRE(out);
    fputs(start, out);
    for (int i = 0; i < count; i++)
        for (const char *at = before; *at; at++)
            (void)(*at == '@' ? fprintf(out, "%d", i) : fputc(*at, out));
    fputs(middle, out);
    for (int i = 0; i < count; i++)
        fputs(after, out);
    fclose(out);
    return text;
}

static void check_limit(const char *start, const char *before, const char *middle,
                        const char *after, int most)
{
    char *within = repeat(start, before, middle, after, most);
    char *past = repeat(start, before, middle, after, most + 1);
    tl_module_destroy(compile_program(within));
    check_refused(source_of(past), "the limit");
    free(within);
    free(past);
}

static void limits(void)
{
    check_limit("y[i] = ", "(", "a[i]", ")", TL_MAX_NESTING);
    check_limit("s = ", "(", "1", ")", TL_MAX_NESTING);
    check_limit("y[i] = ", "relu(1 + 2 ", "A[i, j] b[j]", ")", TL_MAX_NESTING);
    check_limit("s = ", "-", "1", "", TL_MAX_NESTING);
    check_limit("s = ", "1^", "1", "", TL_MAX_NESTING);
    check_limit("", "NOT ", "p", "", TL_MAX_NESTING);
    check_limit("", "p -> ", "p", "", TL_MAX_NESTING);
    check_limit("", "EXISTS x. ", "p(x)", "", TL_MAX_NESTING);
    check_limit("s = T[", "i@, ", "]", "", TL_MAX_RANK);
    check_limit("s = T[i", " + 1", "]", "", TL_MAX_SUBSCRIPT_TERMS - 2);
    char *product = repeat("s = 1", "*2", "", "", TL_MAX_OPERANDS);
    check_refused(source_of(product), "more operands than the limit");
    free(product);
    check_refused((tl_source){.text = "", .length = (size_t)TL_MAX_SOURCE_BYTES + 1}, "64 MiB");
}

static void long_chains_are_not_nesting(void)
{
    static const char *const links[] = {" + a@[i@] b[i@]", " a[i@]", " AND p@(x)"};
    for (int i = 0; i < TL_COUNT(links); i++) {
        char *text = repeat("s[x] = 1", links[i], "", "", 10000);
        tl_module *module = compile_program(text);
        CHECK(module->graph->nodes.count >= 10000);
        free(printed(module, true));
        tl_module_destroy(module);
        free(text);
    }
}

TEST_MAIN(TEST(any_word_is_a_variable_of_a_rule), TEST(programs_as_people_type_them),
          TEST(meanings), TEST(mistakes), TEST(sizes), TEST(ids_list_domains_and_other_indices),
          TEST(notes), TEST(sums_are_written_out), TEST(products_are_paired_from_the_left),
          TEST(any_size_compiles_and_keeps_its_place), TEST(columns_count_characters), TEST(limits),
          TEST(long_chains_are_not_nesting))
