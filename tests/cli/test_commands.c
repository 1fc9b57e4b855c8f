#include <math.h>
#include <string.h>

#include "support/arena.h"
#include "support/host.h"
#include "tests/harness/command.h"

#define PRODUCT "-e 'C[i,k] = A[i,j] B[j,k]' -d i:8,j:6,k:4"
#define BRIEFLY " -n 2 --warmup 0 --batch 1 --no-roofline"

static bool equals(const char *text, const char *expected)
{
    return strcmp(text, expected) == 0;
}

static void benchmark_prints_its_document_and_nothing_else(void)
{
    command_result r = run_shell("tlbench " PRODUCT " --iterations 7 --json --quiet --profile");
    CHECK_STATUS(r, 0);
    CHECK(equals(r.err, "") && equals(text_at(r.json, "id"), "inline/input_id:i=8,j=6,k=4"));
    const char *phases[] = {"compilation", "optimization", "backends.0.codegen", "execution"};
    for (int i = 0; i < TL_COUNT(phases); i++) {
        const json_t *stats = json_at(r.json, phases[i]);
        CHECK(json_array_size(json_at(stats, "times_ms")) == 7);
        CHECK(number_at(stats, "ci95_ms.0") <= number_at(stats, "median_ms"));
    }
    CHECK(number_at(r.json, "cost.flops") == 384 && number_at(r.json, "execution.batch") > 1);
    CHECK(equals(text_at(r.json, "optimization.passes.0.name"), "simplify"));
    CHECK(json_is_true(json_at(r.json, "backends.0.verification.ok")));
    CHECK(number_at(r.json, "execution.roofline_fraction") > 0);
    CHECK(number_at(r.json, "backends.0.profile.0.share") == 1);
    CHECK_STATUS(run_shell("ls $XDG_CACHE_HOME/tlbench/peaks-*.json"), 0);
}

static void benchmark_text_has_the_sums_and_a_table(void)
{
    command_result r = run_shell("echo 'y[i] = A[i,j] x[j]' | tlbench - -b simd,reference -v "
                                 "--execute --optimize" BRIEFLY);
    CHECK_STATUS(r, 0);
    CHECK_CONTAINS(r.out, "y[i] = SUM j. A[i, j] x[j]");
    CHECK_CONTAINS(r.out, "execution     reference");
    CHECK_CONTAINS(r.out, "verified (full)");
    CHECK_CONTAINS(r.out, " cells with the reference");
    CHECK_CONTAINS(r.err, "note:");
    CHECK_CONTAINS(r.err, "execution cpu 2: ");
}

static void all_skips_what_cannot_run_cold(void)
{
    command_result r = run_shell("tlbench " PRODUCT " -b all --cold -n 1 --phase execution --json");
    CHECK_STATUS(r, 0);
    CHECK(equals(text_at(r.json, "backends.1.name"), "blas"));
    CHECK(number_at(r.json, "execution.batch") == 1);
    CHECK_CONTAINS(r.out, "cannot run with --cold");
}

static void contexts_are_each_timed_and_verified(void)
{
    tl_host host;
    tl_host_describe(&host);
    if (host.cpu_count < 2) {
        skip_test("it needs two CPUs");
        return;
    }
    command_result r = run_shell("tlbench " PRODUCT " --contexts 2 --json" BRIEFLY);
    CHECK_STATUS(r, 0);
    CHECK(json_array_size(json_at(r.json, "execution.contexts")) == 2);
    CHECK(json_is_true(json_at(r.json, "backends.0.verification.ok")));
    r = run_shell("taskset -c %d tlbench " PRODUCT " --contexts cpu,cpu", host.cpus[0]);
    CHECK_STATUS(r, 1);
    CHECK_CONTAINS(r.err, "need a core each");
}

static void run_prints_values_in_each_format(void)
{
    write_scratch_file("r.tl", "input x[i] = [0.1, 0, -1]\ny[i] = log(x[i])\ns = SUM i. 1 / x[i]\n"
                               "z[i] = x[i]\n");
    command_result r = run_shell("tlbench run r.tl --json");
    CHECK_STATUS(r, 0);
    CHECK_NEAR(number_at(r.json, "outputs.0.values.0"), log(0.1), 1e-6);
    CHECK(equals(text_at(r.json, "outputs.0.values.1"), "-inf"));
    CHECK(equals(text_at(r.json, "outputs.0.values.2"), "nan"));
    CHECK(equals(text_at(r.json, "outputs.1.values"), "inf"));
    CHECK_CONTAINS(run_shell("tlbench run r.tl -b reference").out,
                   "s = inf\nz[i]: 3\n  0.1  0  -1\n");
    CHECK_CONTAINS(run_shell("tlbench run r.tl -b reference --format csv").out,
                   "\ni,z\n0,0.1\n2,-1\n");
    r = run_shell("tlbench run r.tl -b reference -q --output-dir a/b && ls -A a/b &&"
                  "tlbench run --einsum 'i->' --input in0=a/b/z.npy -b reference");
    CHECK(equals(r.out, "s.npy\ny.npy\nz.npy\nout = -0.9\n"));
}

static void run_names_members(void)
{
    write_scratch_file("knows.csv", "who,whom\nann,bob\nbob,\"=cy, jr\"\n");
    write_scratch_file("s.tl", "domain Person : {ann, bob, \"=cy, jr\"}\nindex x, y, z : Person\n"
                               "S[x, z] = EXISTS y. knows(x, y) AND knows(y, z)\n");
    const char *command = "tlbench run s.tl --input knows=knows.csv --header yes -b reference";
    CHECK(equals(run_shell("%s --format csv", command).out, "x,z,value\nann,\"'=cy, jr\",1\n"));
    CHECK_CONTAINS(run_shell("%s", command).out, "1 not zero\n  ann  =cy, jr  1\n");
    CHECK(equals(text_at(run_shell("%s --json", command).json, "outputs.0.members.1.1"), "bob"));
}

static void explain_never_refuses_for_size(void)
{
    command_result r = run_shell("tlbench explain --einsum ij,jk,k --json -O none "
                                 "--shapes 1048576x1048576,1048576x1048576,1048576");
    CHECK_STATUS(r, 0);
    CHECK(number_at(r.json, "outputs.0.shape.0") == 1048576);
    CHECK_NEAR(number_at(r.json, "cost.log2_multiply_adds"), 60, 0.01);
    CHECK(equals(text_at(r.json, "steps.0.operands.1"), "in1"));
    r = run_shell(
        "tlbench explain examples/matmul.tl --dtype f16 --emit graph --dump-after narrow");
    CHECK_CONTAINS(r.err, "# after narrow\n");
    CHECK_CONTAINS(r.err, "f16(A[");
    r = run_shell("tlbench explain examples/matvec_chain.tl -b cuda --dump-after order");
    CHECK_STATUS(r, 0);
    CHECK_CONTAINS(r.out, "# after order");
    CHECK_CONTAINS(r.out, "Plan for cuda");
}

static void explain_emits_each_stage(void)
{
    const char *stages[][2] = {{"tl", "SUM i."},   {"graph", "SUM i."}, {"dot", "digraph"},
                               {"plan", ": s = "}, {"llvm", "define "}, {"asm", ".text"},
                               {"ptx", ".entry"}};
    for (int i = 0; i < TL_COUNT(stages); i++)
        CHECK_CONTAINS(
            run_shell("tlbench explain -q -e 's = x[i] exp(y[i])' --emit %s", stages[i][0]).out,
            stages[i][1]);
}

static void compare_leaves_out_each_pass(void)
{
    command_result r = run_shell("tlbench compare -e 'y[i] = A[i,j] B[j,k] x[k]' -d D:20 --json "
                                 "--passes dce,flatten,order -b reference -n 10 --warmup 1");
    CHECK_STATUS(r, 0);
    CHECK(json_array_size(json_at(r.json, "variants")) == 5 && number_at(r.json, "rounds") == 10);
    CHECK(number_at(r.json, "variants.0.ratio") == 1);
    CHECK(equals(text_at(r.json, "variants.1.name"), "dce,flatten,order,-dce"));
    CHECK(json_is_true(json_at(r.json, "variants.1.same_plan")));
    CHECK(json_is_false(json_at(r.json, "variants.3.same_plan")));
    CHECK(number_at(r.json, "variants.3.cost.flops") > number_at(r.json, "variants.0.cost.flops"));
    CHECK(equals(text_at(r.json, "variants.4.name"), "none"));
    CHECK(json_is_true(json_at(r.json, "variants.4.verification.ok")));
    CHECK(json_array_size(json_at(r.json, "variants.4.ratio_ci95")) == 2);
    CHECK(json_array_size(json_at(r.json, "cumulative")) == 3);
    CHECK(json_is_false(json_at(r.json, "cumulative.0.changed")));
    CHECK(equals(text_at(r.json, "cumulative.2.pass"), "order"));
    CHECK(json_is_true(json_at(r.json, "cumulative.2.changed")));
    CHECK(number_at(r.json, "cumulative.2.median_ms") ==
          number_at(r.json, "variants.0.execution.median_ms"));
}

static void compare_times_one_plan_once(void)
{
    const char *command = "tlbench compare -e 'y[i] = A[i,j] B[j,k] x[k]' -d D:20 -O2 -O0 -O1 "
                          "-b reference -n 2 --warmup 1 --batch 1";
    command_result r = run_shell("%s --json", command);
    CHECK(equals(text_at(r.json, "variants.2.same_plan_as"), "none"));
    CHECK(json_equal(json_at(r.json, "variants.1.execution"),
                     json_at(r.json, "variants.2.execution")));
    CHECK(json_is_false(json_at(r.json, "variants.1.conclusive")));
    CHECK(number_at(r.json, "variants.0.rank") == 1 && number_at(r.json, "variants.2.rank") == 1);
    r = run_shell("%s", command);
    CHECK_CONTAINS(r.out, "none = basic");
    CHECK_CONTAINS(r.out, "unclear");
}

static void compare_lists_what_it_cannot_run(void)
{
    const char *command = "tlbench compare -e 'y[i] = a[i] b[j] c[k] M[j] N[k] u[i]' -d D:20000 "
                          "-O none -O standard -O standard" BRIEFLY;
    command_result r = run_shell("%s --json --memory-limit 1G", command);
    CHECK_STATUS(r, 0);
    CHECK(equals(text_at(r.json, "variants.0.status"), "over_memory"));
    CHECK(json_is_null(json_at(r.json, "variants.0.ratio")));
    CHECK(equals(text_at(r.json, "baseline"), "standard"));
    CHECK(equals(text_at(r.json, "variants.2.name"), "standard (2)"));
    CHECK_CONTAINS(run_shell("%s --memory-limit none --max-time 1", command).out, "too slow");
}

static void compare_says_whether_files_agree(void)
{
    write_scratch_file("a.tl", "y[i] = A[i,j] x[j] + A[i,j] z[j]");
    write_scratch_file("b.tl", "y[i] = A[i,j] (x[j] + z[j])");
    write_scratch_file("c.tl", "y[i] = A[i,j] (x[j] - z[j])");
    write_scratch_file("d.tl", "\ny[i] = (");
    command_result r = run_shell("tlbench compare a.tl b.tl c.tl -b reference --json" BRIEFLY);
    CHECK_STATUS(r, 0);
    CHECK(json_is_true(json_at(r.json, "variants.1.agrees")));
    CHECK(json_is_false(json_at(r.json, "variants.2.agrees")));
    CHECK_CONTAINS(run_shell("tlbench compare a.tl d.tl").err, "d.tl:2:");
    r = run_shell("tlbench compare a.tl -b reference --threads 1,2 --dtype f32,f64 --json" BRIEFLY);
    CHECK(equals(text_at(r.json, "variants.3.name"), "2 threads f64"));
}

static void precision_orders_the_errors(void)
{
    command_result r =
        run_shell("tlbench precision --sizes 24x20x64 -b cpu --max-error 1e-10 --json" BRIEFLY);
    CHECK_STATUS(r, 0);
    REQUIRE(json_array_size(json_at(r.json, "precisions")) == 4);
    CHECK(number_at(r.json, "precisions.0.error") < 1e-14);
    CHECK(number_at(r.json, "precisions.1.error") < 1e-5);
    CHECK(number_at(r.json, "precisions.2.error") > 1e-5);
    CHECK(number_at(r.json, "precisions.3.error") > number_at(r.json, "precisions.2.error"));
    CHECK(json_is_true(json_at(r.json, "precisions.2.converted")));
    CHECK(json_is_true(json_at(r.json, "precisions.3.verification.ok")));
    CHECK(equals(text_at(r.json, "best.0.dtype"), "f64"));
    CHECK_CONTAINS(run_shell("tlbench precision " PRODUCT " -b reference --dtype f32" BRIEFLY).out,
                   "Fastest within an error of 0.001: f32");
}

static void lists_what_there_is(void)
{
    CHECK_CONTAINS(run_shell("tlbench passes").out, "\nfuse ");
    CHECK(equals(text_at(run_shell("tlbench devices --json").json, "devices.0.name"), "cpu"));
    CHECK_CONTAINS(run_shell("tlbench --help").out, "Examples:\n  tlbench ");
    CHECK_CONTAINS(run_shell("tlbench help run").out, "--output-dir");
    CHECK_CONTAINS(run_shell("tlbench --version").out, "tlbench " TL_VERSION);
}

static void errors_show_the_place(void)
{
    write_scratch_file("bad.tl", "index i : 3\n\tÜ[i] = x[i] + * 2\n");
    command_result r = run_shell("tlbench bad.tl --json");
    CHECK_STATUS(r, 1);
    CHECK_CONTAINS(r.err, "bad.tl:2:16: error: ");
    CHECK_CONTAINS(r.err, "\n   Ü[i] = x[i] + * 2\n                 ^\n");
    CHECK(number_at(r.json, "error.line") == 2 && number_at(r.json, "error.column") == 16);
    CHECK(equals(text_at(r.json, "error.file"), "bad.tl"));
    r = run_shell(
        "tlbench -e \"s = $(printf '1 + %%.0s' {1..999}) $(printf '\\377\\033')\" --json");
    CHECK(r.status == 1 && r.json && strlen(r.err) < 600 && !strchr(r.err, '\033'));
}

static void wrong_flags_get_advice(void)
{
    const char *cases[][2] = {{"--iteratons 3", "did you mean '--iterations'?"},
                              {"--thread 3", "did you mean '--threads'?"},
                              {"explian", "did you mean 'explain'?"},
                              {"-b cpuu", "did you mean 'cpu'?"},
                              {"--phase codgen", "did you mean 'codegen'?"},
                              {"-n 0", "from 1 to 1000000"},
                              {"-n 99999999999999999999", "from 1 to 1000000"},
                              {"--threads 100000", "from 1 to 1024"},
                              {"--threads 1,2", "tlbench compare"},
                              {"-d i", "NAME:SIZE"},
                              {"--max-regression 0.05", "write 5% or 0.05%"},
                              {"--cold=1", "takes no value"},
                              {"--no-verify --require-verified", "exclude each other"},
                              {"run --sweep i=1,2", "does not apply to `run`"},
                              {"-b cpu --dtype fp8", "need a GPU"},
                              {"examples/tiny.tl", "more than one program"}};
    for (int i = 0; i < TL_COUNT(cases); i++) {
        command_result r = run_shell("tlbench %s -e 's = 1' --json", cases[i][0]);
        CHECK_STATUS(r, 1);
        CHECK_CONTAINS(r.err, cases[i][1]);
        CHECK(text_at(r.json, "error.message")[0]);
    }
    CHECK_STATUS(run_shell("tlbench"), 1);
    CHECK_CONTAINS(run_shell("tlbench absent.tl").err, "No such file");
    CHECK_STATUS(run_shell("tlbench -e 's = 1' -b cuda:99"), 2);
}

TEST_MAIN(TEST(benchmark_prints_its_document_and_nothing_else),
          TEST(benchmark_text_has_the_sums_and_a_table), TEST(all_skips_what_cannot_run_cold),
          TEST(contexts_are_each_timed_and_verified), TEST(run_prints_values_in_each_format),
          TEST(run_names_members), TEST(explain_never_refuses_for_size),
          TEST(explain_emits_each_stage), TEST(compare_leaves_out_each_pass),
          TEST(compare_times_one_plan_once), TEST(compare_lists_what_it_cannot_run),
          TEST(compare_says_whether_files_agree), TEST(precision_orders_the_errors),
          TEST(lists_what_there_is), TEST(errors_show_the_place), TEST(wrong_flags_get_advice))
