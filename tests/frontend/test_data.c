/* Inputs' values: seeded, from .npy files and from tables of facts. */
#include <locale.h>
#include <math.h>
#include <unistd.h>

#include "tests/frontend/helpers.h"

typedef struct {
    char path[32];
} scratch_file;

static scratch_file write_file(const char *extension, const void *bytes, size_t length)
{
    scratch_file file;
    snprintf(file.path, sizeof file.path, "/tmp/tlbench-XXXXXX%s", extension);
    int descriptor = mkstemps(file.path, (int)strlen(extension));
    REQUIRE(descriptor >= 0 && write(descriptor, bytes, length) == (ssize_t)length);
    close(descriptor);
    return file;
}

static scratch_file write_table(const char *text)
{
    return write_file(".csv", text, strlen(text));
}

/* The file gives the values of `t`. */
static tl_source with_file(const char *text, tl_input_file *input, const scratch_file *file)
{
    tl_source source = source_of(text);
    *input = (tl_input_file){"t", file->path};
    source.files = input;
    source.file_count = 1;
    return source;
}

static outcome draw(const char *text, const char *dtype, uint64_t seed)
{
    return load((tl_source){.text = text, .length = strlen(text), .dtype = dtype, .seed = seed});
}

static void values_depend_on_seed_name_and_shape(void)
{
    const char *text = "index i : 50; s = a[i] b[i]";
    outcome first = draw(text, "f64", 1), single = draw(text, "f32", 1),
            reseeded = draw(text, "f64", 2);
    outcome moved = draw("index k : 50; t = c[k] + b[k]", "f64", 1);
    outcome longer = draw("index i : 51; s = a[i]", "f64", 1);
    for (int cell = 0; cell < 50; cell++) {
        double a = tl_tensor_get(&first.inputs.items[0], cell),
               b = tl_tensor_get(&first.inputs.items[1], cell);
        CHECK(a != b && b == tl_tensor_get(&moved.inputs.items[1], cell));
        CHECK((float)a == tl_tensor_get(&single.inputs.items[0], cell));
        CHECK(a != tl_tensor_get(&reseeded.inputs.items[0], cell));
        CHECK(a != tl_tensor_get(&longer.inputs.items[0], cell));
    }
    outcome *all[] = {&first, &single, &reseeded, &moved, &longer};
    for (int i = 0; i < TL_COUNT(all); i++)
        release(all[i]);
}

static void distributions(void)
{
    outcome result = draw("index i : 40001; index e : 5; input n[i] ~ normal(3, 2)\n"
                          "input b[i] ~ bernoulli(0.25); input narrow[i] ~ uniform(0.9999999, 1)\n"
                          "a[i] + p(i) + E[token[i]] + E[e]",
                          "f32", 0);
    static const struct {
        int input;
        double low, high, mean, deviation;
    } wanted[] = {{0, -20, 26, 3, 2},   {1, 0, 1.5, 0.25, 0.433}, {2, 0.9999999, 1, 1, 0},
                  {3, -1, 1, 0, 0.577}, {4, 0, 1, 0.5, 0.289},    {6, 0, 5, 2, 1.414}};
    for (int i = 0; i < TL_COUNT(wanted); i++) {
        const tl_tensor *tensor = &result.inputs.items[wanted[i].input];
        double sum = 0, squares = 0, cells = (double)tensor->cells;
        bool is_inside = true;
        for (int64_t cell = 0; cell < tensor->cells; cell++) {
            double value = tl_tensor_get(tensor, cell);
            is_inside &= value >= wanted[i].low && value < wanted[i].high;
            sum += value;
            squares += (value - wanted[i].mean) * (value - wanted[i].mean);
        }
        CHECK(is_inside);
        CHECK(fabs(sum / cells - wanted[i].mean) < 0.03);
        CHECK(fabs(sqrt(squares / cells) - wanted[i].deviation) < 0.03);
    }
    release(&result);
}

static scratch_file write_array(const char *type, const char *order, const char *shape,
                                const char *values, size_t length)
{
    char bytes[512] = "\x93NUMPY\x01";
    int header = sprintf(bytes + 10, "{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }\n",
                         type, order, shape);
    bytes[8] = (char)header;
    memcpy(bytes + 10 + header, values, length);
    return write_file(".npy", bytes, 10 + (size_t)header + length);
}

#define BYTES(literal) literal, sizeof(literal) - 1

static void check_file(scratch_file file, const char *text, tl_table_format format,
                       const char *values)
{
    tl_source source = with_file(text, &(tl_input_file){0}, &file);
    source.tables = format;
    outcome result = evaluate(source);
    check_cells(&result.outputs, values, text);
    check_round_trip(&result, format);
    release(&result);
    unlink(file.path);
}

static void check_file_refused(scratch_file file, const char *text, const char *words)
{
    check_refused(with_file(text, &(tl_input_file){0}, &file), words);
    unlink(file.path);
}

static void arrays_of_every_type(void)
{
    static const struct {
        const char *type, *bytes;
        size_t length;
        const char *values;
    } cases[] = {
        {"|b1", BYTES("\1\0"), "1 0"},
        {"?", BYTES("\0\1"), "0 1"},
        {"b", BYTES("\xff\2"), "-1 2"},
        {"uint8", BYTES("\xff\2"), "255 2"},
        {">h", BYTES("\xff\xfe\0\1"), "-2 1"},
        {">d", BYTES("\x3f\xf8\0\0\0\0\0\0\xc0\0\0\0\0\0\0\0"), "1.5 -2"},
        {"f8", BYTES("\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"), "0 0"},
        {"float32", BYTES("\0\0\0\0\0\0\0\0"), "0 0"},
        {"|i1", BYTES("\xff\2"), "-1 2"},
        {"|u1", BYTES("\xff\2"), "255 2"},
        {"<i2", BYTES("\xfe\xff\0\1"), "-2 256"},
        {">u2", BYTES("\xff\xfe\0\1"), "65534 1"},
        {">i4", BYTES("\xff\xff\xff\xfd\0\0\1\0"), "-3 256"},
        {"<u4", BYTES("\0\0\0\x80\7\0\0\0"), "2.14748e+09 7"},
        {"<i8", BYTES("\xff\xff\xff\xff\xff\xff\xff\xff\5\0\0\0\0\0\0\0"), "-1 5"},
        {">u8", BYTES("\x80\0\0\0\0\0\0\0\0\0\0\0\0\0\0\5"), "9.22337e+18 5"},
        {"<f2", BYTES("\0\xbe\1\0"), "-1.5 5.96046e-08"},
        {">f2", BYTES("\x7c\0\x7b\xff"), "inf 65504"},
        {"<f4", BYTES("\0\0\xc0\x3f\0\0\0\xc0"), "1.5 -2"},
        {">f8", BYTES("\x3f\xf8\0\0\0\0\0\0\xc0\0\0\0\0\0\0\0"), "1.5 -2"},
    };
    tl_table_format none = {0};
    for (int i = 0; i < TL_COUNT(cases); i++)
        check_file(write_array(cases[i].type, "False", "2,", cases[i].bytes, cases[i].length),
                   "t[i]", none, cases[i].values);
    check_file(write_array("|u1", "True", "2, 3, 2", BYTES("\0\6\2\10\4\12\1\7\3\11\5\13")),
               "t[i, j, k]", none, "0 1 2 3 4 5 6 7 8 9 10 11");
    check_file(write_array("|u1", "False", "", BYTES("\7")), "t", none, "7");
    check_file(write_array("<f4", "False", "0, 3", BYTES("")), "s = t[i, j]", none, "0");
}

#define ONE "\0\0\x80\x3f"
#define TWO "\0\0\0\x40"
#define ZERO "\0\0\0\0"

static void complex_arrays(void)
{
    tl_table_format none = {0};
    const char *parts = "y[i, j] = 10 * real(t[i, j]) + imag(t[i, j])";
    check_file(write_array("<c8", "False", "2, 2", BYTES(ONE TWO ZERO ONE TWO ZERO TWO TWO)), parts,
               none, "12 1 20 22");
    check_file(write_array("complex64", "True", "2, 2", BYTES(ONE TWO ZERO ONE TWO ZERO TWO TWO)),
               parts, none, "12 20 1 22");
    check_file(write_array(">c16", "False", "", BYTES("\x3f\xf8\0\0" ZERO "\xc0\0\0\0" ZERO)),
               "input t\ny = abs(t)", none, "2.5");
    check_file_refused(write_array("<c8", "False", "2,", BYTES(ONE TWO ONE)), "t[i]", "cut short");
}

static void bad_arrays(void)
{
    check_file_refused(write_array("<U1", "False", "", BYTES("1234")), "t", "not numbers");
    check_file_refused(write_array("<f4", "False", "2,", BYTES("1234")), "t[i]", "cut short");
    check_file_refused(write_array("|u1", "False", "-1,", BYTES("1")), "t[i]", "damaged");
    check_file_refused(write_array("|u1", "False", "2,", BYTES("12")), "t[i, j]", "t has 2 axes");
    check_file_refused(write_array("|u1", "False", "2,", BYTES("12")), "index i : 3; t[i]",
                       "i is 3 as declared and 2 in /tmp");
    check_file_refused(write_file(".json", BYTES("[1, 2, 3, 4]")), "t", "not a .npy file");
    check_file_refused(write_table(""), "tt[i]", "no such input");
    check_refused(source_of("input t[i] = \"missing.npy\"; t[i]"), "cannot read missing.npy");
}

static void written_arrays_stand_in_for_shapes(void)
{
    outcome first = evaluate(source_of("input A[i, j] = [[1, 2, 3], [4, 5, 6]]; A[i, j]"));
    char *bytes;
    size_t length;
    FILE *out = open_memstream(&bytes, &length);
    REQUIRE(out);
    tl_npy_write(out, first.module->graph->outputs.items[0], &first.outputs.items[0]);
    fclose(out);
    CHECK(length == 128 + 6 * sizeof(double));
    scratch_file file = write_file(".npy", bytes, length);
    outcome second = evaluate((tl_source){.text = "ij->ji",
                                          .length = 6,
                                          .is_einsum = true,
                                          .files = &(tl_input_file){"in0", file.path},
                                          .file_count = 1});
    check_cells(&second.outputs, "1 4 2 5 3 6", "a transpose");
    release(&first);
    release(&second);
    free(bytes);
    unlink(file.path);
}

#define PAIRS "t(x, y) + 0 t(y, x)"
#define CLEAN "0 0.5 0 0 0 1500 1 0 0"

static void tables_as_spreadsheets_save_them(void)
{
    static const char *const forms[] = {
        "ann,bob,0.5\nbob,cy,1500\ncy,ann\n",
        "\ufeffann,bob,0.5\r\nbob,cy,1500\r\ncy,ann,1",
        "ann,bob,0.5\rbob,cy,1.5e3\rcy,ann,TRUE\r",
        "ann;bob;0,5\nbob;cy;1.500\ncy;ann;\n",
        "ann\tbob\t.5\nbob\tcy\t1 500\ncy\tann\t1\n",
        "\"ann\",\"bob\",\"0.5\"\n\"bob\",\"cy\",\"1,500\"\n\"cy\",\"ann\",\"1\"\n",
        "\n ann , bob\u00a0,0.5,,\n,,,,\n\nbob,cy,1500,,\ncy,ann,1,,\n\n",
        "giver,taker,amount\nann,bob,0.5\nbob,cy,1500\ncy,ann,1\n",
        "Who owes whom;;\n;;\nfrom;to;\"how\nmuch\"\nann;bob;0,5\nbob;cy;1500\ncy;ann;1\n",
        "ann,b\u00f6b,0.5\nbo\u0308b,cy,1500\ncy,ann\n",
        "sep=;\nann;bob;0,5\nbob;cy;1500\ncy;ann;1\n",
        "x,y\n0,1,0.5\n1,2,1500\n2.0,0\n",
        "0,1,0.5\n1,2,1500\n2,0\n2,0,1\n",
    };
    for (int i = 0; i < TL_COUNT(forms); i++)
        check_file(write_table(forms[i]), PAIRS, (tl_table_format){0}, CLEAN);
}

static void doubtful_tables_are_refused(void)
{
    static const char *const cases[][3] = {
        {PAIRS, "ann;bob;1.234\nbob;ann;2", "--decimal"},
        {PAIRS, "ann,bob,\"1,234\"\nbob,ann,2", "--decimal"},
        {PAIRS, "ann;bob;0.5\nbob;ann;0,5", "has a decimal comma"},
        {PAIRS, "giver,taker\nann,bob\nbob,cy\ncy,ann\n", "--header yes"},
        {PAIRS, "Debts, by Ann\nfrom,to\nann,bob\nbob,ann\n", "--skip-lines 1"},
        {"t(x)", "Guests\n\nann\nbob\n", "--skip-lines 1"},
        {PAIRS, "ann,bob,n/a\nbob,ann,1\n", "line 1: 'n/a' is not a number"},
        {PAIRS, "ann,bob\r\n\r\nbob\r\n", "line 3: the row has 1 cell"},
        {PAIRS, "ann,bob,0,5\nbob,ann,1\n", "the row has 4 cells"},
        {PAIRS, "ann,bob\nbob,ann\nTotal,,2\n", "column 2 is empty"},
        {PAIRS, "ann,bob\nbob,\"ann\ncy,ann\n", "never closed"},
        {PAIRS, "ann,bob,1\nbob,ann\nann,bob,2\n", "line 3: an earlier row"},
        {PAIRS, "0,1\n1,0\n1O,1\n", "'1O' is a name"},
        {PAIRS, "0,1\n-1,0\n1,1\n", "neither a position nor a name"},
        {PAIRS, "ann,bob\nbob,j\xf6rg\n", "line 2: the text is not UTF-8"},
        {"index x : 2; t(x)", "0\n2\n", "line 2: position 2"},
        {"index x : 1; t(x)", "ann\nbob\n", "'bob' is member number 2"},
        {"domain R : {admin, guest}; index r : R; t(r)", "guest\nadmn\n", "did you mean 'admin'"},
        {"t(x, \"bobb\")", "ann,bob\nbob,ann\n", "did you mean 'bob'"},
    };
    for (int i = 0; i < TL_COUNT(cases); i++)
        check_file_refused(write_table(cases[i][1]), cases[i][0], cases[i][2]);
}

static void surprises_get_a_note(void)
{
    static const char *const cases[][3] = {
        {PAIRS, "ann,bob\nbob,Ann.\n", "'Ann.' and 'ann' are read as two members"},
        {PAIRS, "y,x\n0,1\n1,0\n", "column 1 is headed y, which is axis 2"},
        {PAIRS, "0,1,2\n1,0,\n", "line 2: the row has no value"},
        {PAIRS, "", "has no facts"},
        {"t(x)", "ann,1\nbob,2\nTotal,3\n", "'Total' is read as a member"},
        {"t(x)", "ann\nbob\n", "if it is a header, pass --header yes"},
        {"t(x)", "name\nann;bob\ncy\ndee\n", "'name' is read as a header"},
        {PAIRS, "x,ann\nann,x\n", "x is read as the member of that name"},
    };
    for (int i = 0; i < TL_COUNT(cases); i++) {
        scratch_file file = write_table(cases[i][1]);
        outcome result = load(with_file(cases[i][0], &(tl_input_file){0}, &file));
        check_note(result.module, cases[i][2]);
        release(&result);
        unlink(file.path);
    }
}

static void flags_settle_doubts(void)
{
    const char *cycle = "giver,taker\nann,bob\nbob,cy\ncy,ann\n", *total = "s = t[x, y]";
    check_file(write_table(cycle), total, (tl_table_format){.header = TL_HEADER_YES}, "3");
    check_file(write_table(cycle), total, (tl_table_format){.header = TL_HEADER_NO}, "4");
    check_file(write_table(cycle), total, (tl_table_format){.skip_lines = 2}, "2");
    check_file(write_table("0;0;1.234"), total, (tl_table_format){.decimal = '.'}, "1.234");
    check_file(write_table("0;0;1.234"), total, (tl_table_format){.decimal = ','}, "1234");
    check_file(write_table("0 1 2\n1 0 3"), total, (tl_table_format){.delimiter = ' '}, "5");
    check_file(write_table("2021,5\n"), "domain Y : {\"2020\", \"2021\"}; index y : Y; t(y)",
               (tl_table_format){0}, "0 5");
}

static void tables_share_their_members(void)
{
    scratch_file knows = write_table("ann,bob\nbob,cy\n"), likes = write_table("cy,tea\ndee,tea\n");
    tl_source source =
        source_of("EXISTS y. knows(x, y) AND likes(y, tea)\nknows(bob, y) AND likes(y, z)");
    source.files = (tl_input_file[]){{"knows", knows.path}, {"likes", likes.path}};
    source.file_count = 2;
    outcome result = evaluate(source);
    check_cells(&result.outputs, "0 1 0 1 0", source.text);
    CHECK(result.module->note_count == 0);
    CHECK_CONTAINS(tl_module_member(result.module, 0, 0, 1), "bob");
    CHECK_CONTAINS(tl_module_member(result.module, 1, 0, 2), "dee");
    CHECK_CONTAINS(tl_module_member(result.module, 1, 1, 0), "tea");
    check_round_trip(&result, source.tables);

    unlink(knows.path); /* compiling again reads no file */
    unlink(likes.path);
    tl_module *again;
    tl_diag diag;
    REQUIRE_OK(tl_module_recompile(&source, result.module, &again, &diag), &diag);
    CHECK(tl_node_cells(again->graph->outputs.items[1]) == 3);
    tl_module_destroy(again);
    release(&result);
}

/* Builds a locale with a decimal comma, since few machines have one. */
static void the_locale_changes_no_number(void)
{
    scratch_file definition =
        write_file("", BYTES("LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \"\"\n"
                             "grouping -1\nEND LC_NUMERIC\n"));
    char folder[] = "/tmp/tlbench-XXXXXX", command[200];
    REQUIRE(mkdtemp(folder));
    snprintf(command, sizeof command, "localedef -c -i %s %s/comma 2>/dev/null", definition.path,
             folder);
    REQUIRE(system(command) != -1);
    setenv("LOCPATH", folder, 1);
    CHECK(setlocale(LC_NUMERIC, "comma") && *localeconv()->decimal_point == ',');
    scratch_file file = write_table("0,0.25\n");
    outcome result = evaluate(with_file("s = 1.5 t[i]", &(tl_input_file){0}, &file));
    char *text = printed(result.module, false);
    setlocale(LC_NUMERIC, "C");
    CHECK_CONTAINS(text, "1.5");
    check_cells(&result.outputs, "0.375", text);
    free(text);
    release(&result);
    snprintf(command, sizeof command, "rm -r %s %s %s", folder, file.path, definition.path);
    CHECK(system(command) == 0);
}

TEST_MAIN(TEST(values_depend_on_seed_name_and_shape), TEST(distributions),
          TEST(arrays_of_every_type), TEST(complex_arrays), TEST(bad_arrays),
          TEST(written_arrays_stand_in_for_shapes), TEST(tables_as_spreadsheets_save_them),
          TEST(doubtful_tables_are_refused), TEST(surprises_get_a_note), TEST(flags_settle_doubts),
          TEST(tables_share_their_members), TEST(the_locale_changes_no_number))
