/* Programs that lead the CPU back end down each of its schedules. Plans are checked for named CPUs,
 * which needs none of them; values, for each class of CPU that this machine can run. */
#include <string.h>

#include "tests/harness/programs.h"

static const struct {
    const char *text, *kind, *detail; /* of a step, in f32 */
} schedules[] = {
    {"index i : 131; index j : 77; index k : 203\nC[i,k] = relu(A[i,j] B[j,k] + b[k])", "tile", ""},
    {"index i : 167; index j : 50; index k : 101\nC[i,k] = tanh(A[i,j] B[k,j])", "tile", "packed"},
    {"index i : 29; index j : 9001; index k : 70\nC[i,k] = A[i,j] B[j,k] + 1", "tile", ""},
    {"index i : 150; index j : 60; index k : 80\nC[i,k] = MIN j. A[i,j] + B[j,k]", "tile", ""},
    {"index i : 70; index j : 61; index k : 83\nC[i,k] = SUM j. abs(A[i,j] - B[j,k])", "tile", ""},
    {"index i : 70; index j : 61; index k : 83\nC[i,k] = MAX j. min(A[i,j] - 1, B[j,k])", "tile",
     ""},
    {"index i : 35; index j : 2100; index k : 41\nC[i,k] = relu(MIN j. max(max(A[i,j], c[j]), "
     "B[k,j]) + "
     "1)",
     "tile", ""},
    {"index i : 70; index j : 61; index k : 83\nC[i,k] = MAX j. min(IF i < 9 THEN -inf ELSE "
     "A[i,j], B[j,k])",
     "tile", ""},
    {"index a, b, c, d, e, f, g, h, i, j, k, l, m, n : 3\n"
     "T[a,f,b,g,c,h,d,i,e] = A[j,a,k,b,l,c,m,d,n,e] B[f,n,g,m,h,l,i,k,j]",
     "tile", "."},
    {"index i : 203; index j : 1001\ny[i] = A[i,j] x[j]", "dot", ""},
    {"index i : 2003; index j : 48\ny[i] = sqrt(SUM j. A[i,j]^2) * w[i] + i", "dot", "i:"},
    {"index b : 301; index i : 7; index j : 64\ny[b,i] = (MAX j. A[b,i,j] - x[b,j]) + c[i] d[b]",
     "dot", "i:"},
    {"index b : 301; index i : 3; index j : 64\ny[b,i] = A[b,i,j] x[b,j] + c[i,b]", "dot", "i:3"},
    {"index j : 1003; index k : 2111\ny[k] = tanh(x[j] A[j,k])", "tile", "j:8"},
    {"index b : 3; index j : 43; index k : 17001\ny[b,k] = MAX j. A[b,j,k] + x[j]", "tile", "j:8"},
    {"index b : 103; index j : 64; index k : 333\ny[k] = MAX b, j. abs(x[b] - A[b,j,k])", "tile",
     ""},
    {"index x : 160; index y : 90; index z : 96\nt[x] = SUM y, z. relu(A[y,x] B[y,z] - C[z,x])",
     "tile", " x y:"},
    {"index x : 4000; index y : 23; index z : 29\nt[x] = MAX y, z. min(A[y,x], B[y,z]) - C[z,x]",
     "tile", " x y:"},
    {"index b : 23; index d : 133; index g : 37\nY[g,b,d] = X[d,g] w[b]", "map", "1 packed"},
    {"index k : 8; index l : 2; index i : 3001\nY[k,i] = exp(X[k,l]) A[l,i]", "tile", "1 packed"},
    {"index a : 3; index b : 23; index d : 133; index g : 37\nY[g,b,d] = X[a,d,g] W[a,b]", "tile",
     "1 packed"},
    {"index i : 1030; index m : 333\ny[m] = w[i] A[i,m]", "tile", "part:"},
    {"index j : 47; index m : 8192\ny[j] = MAX m. A[j, m / 2] - B[j,m]", "dot", "group:"},
    {"index i : 1200007\ns = x[i] y[i]", "dot", ""},
    {"index i : 133; index j : 259\nT[j,i] = A[i,j] + B[j,i]", "map", " x "},
    {"index n : 1001; index c : 2\ny[n] = A[n,c] B[n,c]", "tile", "n:"},
    {"index n : 1001; index c : 7\ny[n] = A[n,c] w[c]", "tile", "n:"},
    {"index n : 301; index j : 40; index c : 7\nY[n,c] = A[n,j] W[j,c]", "tile", "c:7"},
    {"index n : 1001; index c : 3\nY[n,c] = 2 A[c,n]", "map", "c:3"},
    {"index b : 301; index i, j, k : 3\nC[b,i,k] = A[b,i,j] B[b,k,j]", "tile", ""},
    {"index o : 9; index c : 5; index y, x : 37; index p, q : 3\ninput X[c,y,x] ~ normal(0, 1)\n"
     "Y[o,y,x] = W[o,c,p,q] X[c, y + p - 1, x + q - 1]",
     "tile", ""},
    {"index c : 7; index y, x : 45; index p, q : 5\nY[c,y,x] = W[c,p,q] X[c, y + p, x + q]", "tile",
     "p:5"},
    {"index y, x : 83; index p, q : 3\nY[y,x] = MAX p, q. X[y + p, x + q] - W[p,q]", "tile", ""},
    {"index p : 70; index d : 19; index v : 50\ninput E[v,d] ~ normal(0, 1)\n"
     "Y[d,p] = E[token[p], d] + R[p / 4, (d + p) % 7]",
     "map", "lanes"},
    {"index n : 50; index l : 31; index d : 70; index v : 1500\ninput E[v,d] ~ normal(0, 1)\n"
     "Y[n,d] = SUM l. E[token[n,l], d]",
     "tile", "d:"},
    {"index n : 501; index d : 24; index v : 4000\ninput E[v,d] ~ normal(0, 1)\n"
     "y[n] = E[a[n], d] E[b[n], d]",
     "dot", "d:"},
    {"index c : 301; index t : 333\nY[c,t] = A[c,t] + Y[c,t + 1] / 2", "map", ""},
    {"index q, p : 150; index d : 24\nS[q,p] = IF p <= q THEN Q[q,d] K[p,d] ELSE -1", "tile", ""},
    {"strategy hard_boolean\nindex x, y, z : 150\ninput e[x,y] ~ bernoulli(0.05)\n"
     "R[x,z] = EXISTS y. e(x,y) AND e(y,z)",
     "tile", ""},
};

/* For results that outgrow a tiny cache. Most SSE tiles are narrower than a cache line, so SSE
 * streams only the first. */
static const struct {
    const char *text, *kind;
} streamed[] = {
    {"dtype f64; index i : 300; index j : 256\nY[i,j] = SOFTMAX j. A[i,j]", "map"},
    {"index i : 100016\ny[i] = a[i] + 2 b[i]", "map"},
    {"index i : 384; index k : 256; index j : 9\nC[i,k] = relu(A[i,j] B[j,k])", "tile"},
};

/* Several short rows share a vector. */
static const struct {
    const char *text, *kind, *lanes;
} folded[] = {
    {"index b : 301; index i, j, k : 4\nC[b,i,k] = tanh(A[b,i,j] B[b,j,k] + c[k])", "tile", "i/k:"},
    {"index b : 1003; index i, j, k : 2\nC[b,i,k] = MIN j. A[b,i,j] + B[b,k,j]", "tile", "i/k:"},
    {"index n : 999; index i, k : 3\nP[n,i,k] = a[n,i] b[n,k] + T[n,k,i]", "map", "i/k:"},
};

/* Each row of a tile ends mid-line, where the next tile goes on. */
static const char continued_rows[] =
    "index j : 32; index b : 400; index a : 24; index k : 12\nC[j,b,a] = A[b,k,a] W[k,j]";

static run_settings settings_for(const char *cpu_name, bool streams)
{
    tl_context_options context = {
        .threads = 3, .cpu_name = cpu_name, .l3_bytes = streams ? 1 << 16 : 8 << 20};
    return (run_settings){.pipeline = "standard",
                          .backend = &tl_backend_cpu,
                          .context = fixed_host(context),
                          .optimizer.threads = 3};
}

static void check_plan(run_settings way, const char *text, const char *kind, const char *detail)
{
    tl_module *module = compile_program(text);
    tl_graph *graph = optimize_copy(module->graph, way.pipeline, &way.optimizer);
    tl_listing listing;
    tl_diag diag;
    REQUIRE_OK(tl_backend_cpu.explain(&way.context, graph, &listing, &diag), &diag);
    bool found = false;
    for (int i = 0; i < listing.count; i++)
        found |= !strcmp(listing.steps[i].kernel, kind) && strstr(listing.steps[i].detail, detail);
    CHECK(listing.count > 0);
    if (!found)
        FAIL("no %s step with \"%s\" on %s for %s", kind, detail, way.context.cpu_name, text);
    tl_graph_destroy(listing.graph);
    tl_graph_destroy(graph);
    tl_module_destroy(module);
}

static void plans_take_each_schedule(void)
{
    const char *const cpu_names[] = {"haswell", "znver3", "znver4", "skylake-avx512"};
    if (!is_x86())
        return;
    for (int c = 0; c < TL_COUNT(cpu_names); c++) {
        for (int i = 0; i < TL_COUNT(schedules); i++)
            check_plan(settings_for(cpu_names[c], false), schedules[i].text, schedules[i].kind,
                       schedules[i].detail);
        for (int i = 0; i < TL_COUNT(folded); i++)
            check_plan(settings_for(cpu_names[c], false), folded[i].text, folded[i].kind,
                       folded[i].lanes);
        for (int i = 0; i < TL_COUNT(streamed); i++)
            check_plan(settings_for(cpu_names[c], true), streamed[i].text, streamed[i].kind,
                       "streamed");
    }
    check_plan(settings_for("znver3", true), continued_rows, "tile", "a:24, 8 lanes");
    check_plan(settings_for("znver3", true), continued_rows, "tile", "streamed");
    check_plan(settings_for("x86-64", true), streamed[0].text, streamed[0].kind, "streamed");
}

static void check_in_type(const char *program, const char *cpu_name, const char *dtype)
{
    char text[512];
    snprintf(text, sizeof text, "dtype %s\n%s", dtype, program);
    check_agrees(text, settings_for(cpu_name, false));
}

static void check_values(const char *cpu_name, const char *dtype)
{
    tl_device_info info;
    tl_diag why_not;
    if (tl_backend_cpu.probe(&(tl_context_options){.cpu_name = cpu_name}, &info, &why_not) !=
        TL_OK) {
        skip_test(why_not.text);
        return;
    }
    for (int i = 0; i < TL_COUNT(schedules); i++)
        check_in_type(schedules[i].text, cpu_name, dtype);
    for (int i = 0; i < TL_COUNT(folded); i++)
        check_in_type(folded[i].text, cpu_name, dtype);
    for (int i = 0; cpu_name && i < TL_COUNT(streamed); i++)
        check_agrees(streamed[i].text, settings_for(cpu_name, true));
    check_agrees(continued_rows, settings_for(cpu_name, true));
}

static void values_are_right_on_this_cpu(void)
{
    check_values(NULL, "f32");
    check_values(NULL, "f64");
}

static void values_are_right_on_sse(void)
{
    check_values("x86-64", "f32");
}

static void values_are_right_on_avx2(void)
{
    check_values("haswell", "f32");
    check_values("znver3", "f32");
}

static void values_are_right_on_avx512(void)
{
    check_values("skylake-avx512", "f32");
}

TEST_MAIN(TEST(plans_take_each_schedule), TEST(values_are_right_on_this_cpu),
          TEST(values_are_right_on_sse), TEST(values_are_right_on_avx2),
          TEST(values_are_right_on_avx512))
