/* How the back end treats the driver and cuBLAS, and what it does when they fail. */
#include <string.h>

#include "tests/cuda/double/double.h"
#include "tests/harness/programs.h"

static const tl_backend *const cuda = &tl_backend_cuda;

typedef struct {
    tl_module *module;
    tl_tensors inputs, outputs;
    tl_context_options options;
    tl_context *context;
    tl_exec *exec;
} trial;

static trial begin(const char *text)
{
    tl_diag diag;
    trial s = {.module = compile_program(text)};
    const tl_graph *graph = s.module->graph;
    REQUIRE_OK(tl_module_load_inputs(s.module, &s.inputs, &diag), &diag);
    REQUIRE_OK(tl_tensors_alloc(&s.outputs, &graph->outputs, &diag), &diag);
    return s;
}

static void end(trial *s)
{
    tl_tensors_free(&s->inputs);
    tl_tensors_free(&s->outputs);
    tl_module_destroy(s->module);
}

static tl_status attach(trial *s, tl_diag *diag)
{
    TL_TRY(cuda->open(&s->options, &s->context, diag));
    TL_TRY(cuda->compile(s->context, s->module->graph, &s->exec, diag));
    return cuda->bind(s->exec, &s->inputs, &s->outputs, diag);
}

static void detach(trial *s)
{
    cuda->destroy(s->exec);
    cuda->close(s->context);
    s->exec = NULL;
    s->context = NULL;
    double_report report = double_inspect();
    if (report.held || report.violation[0])
        FAIL("after %s failed, %d handles are held; %s", report.failed ? report.failed : "nothing",
             report.held, report.violation);
}

static tl_status use_everything(trial *s, tl_diag *diag)
{
    tl_device_info info;
    double seconds[8];
    TL_TRY(cuda->probe(NULL, &info, diag));
    TL_TRY(attach(s, diag));
    TL_TRY(cuda->flush(s->context, diag));
    TL_TRY(cuda->run(s->exec, 1, seconds, diag));
    TL_TRY(cuda->profile(s->exec, seconds, diag));
    return cuda->fetch(s->exec, diag);
}

/* If such a call fails, the program runs without a graph. */
static bool is_in_capture(const double_report *report, int call)
{
    for (int i = call - 1; i >= 0; i--) {
        if (strcmp(report->names[i], "cuStreamBeginCapture_v2") == 0)
            return true;
        if (i < call - 1 && strcmp(report->names[i], "cuGraphInstantiateWithFlags") == 0)
            return false;
    }
    return false;
}

/* Fails each call whose name starts with `prefix`. */
static void fail_in_turn(const char *text, const char *prefix)
{
    trial s = begin(text);
    tl_diag diag;
    double_reset((double_settings){0});
    REQUIRE_OK(use_everything(&s, &diag), &diag);
    int working_calls = double_inspect().calls;
    detach(&s);
    const double_report clean = double_inspect();
    REQUIRE(clean.calls <= TL_COUNT(clean.names));
    for (int call = 1; call <= clean.calls; call++) {
        if (strncmp(clean.names[call - 1], prefix, strlen(prefix)) != 0)
            continue;
        double_reset((double_settings){.failing_call = call});
        tl_status status = use_everything(&s, &diag);
        detach(&s);
        const char *failed = double_inspect().failed;
        REQUIRE(failed);
        if (is_in_capture(&clean, call)) {
            CHECK(status == TL_OK && double_inspect().replays == 0);
        } else if (call <= working_calls && !strstr(failed, "Destroy")) {
            CHECK(status == TL_ERR_BACKEND);
            CHECK_CONTAINS(diag.text, failed);
            CHECK_CONTAINS(diag.text, "ERROR");
        }
    }
    end(&s);
}

static void each_failure_is_reported_and_leaks_nothing(void)
{
    fail_in_turn("index b : 2; index i, j, k : 16; C[i, k] = A[i, j] A[j, k]\n"
                 "D[b, i, k] = -(B[b, i, j] B[b, j, k])",
                 "cu");
    fail_in_turn("dtype f16; index i, j, k : 16; C[i, k] = A[i, j] A[k, j] + c[k]",
                 "cublasLtMatmulDescSet");
    fail_in_turn("index q : 16; index p : 32; index d : 4; P[q, p] = SOFTMAX p. Q[q, d] K[p, d]\n"
                 "O[q, d] = P[q, p] K[p, d]",
                 "cuFunc");
}

static void check_unavailable(double_settings settings, int device, const char *reason)
{
    tl_diag diag;
    tl_device_info info;
    tl_context *context;
    double_reset(settings);
    CHECK(cuda->probe(&(tl_context_options){.device = device}, &info, &diag) == TL_ERR_BACKEND);
    CHECK_CONTAINS(diag.text, reason);
    CHECK(cuda->open(&(tl_context_options){.device = device}, &context, &diag) == TL_ERR_BACKEND);
    CHECK(double_inspect().held == 0);
}

static void what_is_missing_is_named(void)
{
    check_unavailable((double_settings){.missing = "libcuda"}, 0, "no NVIDIA driver");
    check_unavailable((double_settings){.missing = "libcublasLt"}, 0, "no cuBLASLt library");
    check_unavailable((double_settings){.missing = "cuGraphLaunch"}, 0, "lacks cuGraphLaunch");
    check_unavailable((double_settings){.has_no_device = true}, 0, "CUDA_ERROR_NO_DEVICE");
    check_unavailable((double_settings){.capability = 61}, 0, "compute capability 6.1");
    check_unavailable((double_settings){0}, 2, "there is no GPU 2");
}

static void a_full_device_names_the_tensor(void)
{
    tl_diag diag;
    trial s = begin("index i : 1000000; Large[i] = x[i] + 1");
    double_reset((double_settings){.memory_bytes = 38 << 20});
    CHECK(attach(&s, &diag) == TL_ERR_BACKEND);
    CHECK_CONTAINS(diag.text, "CUDA_ERROR_OUT_OF_MEMORY");
    CHECK_CONTAINS(diag.advice, "Large");
    detach(&s);
    end(&s);
}

static void older_devices_convert_what_they_lack(void)
{
    tl_diag diag;
    tl_device_info info;
    double_reset((double_settings){.capability = 75, .missing = "libcublasLt.so.13"});
    REQUIRE_OK(cuda->probe(NULL, &info, &diag), &diag);
    CHECK_CONTAINS(info.details, "cuBLAS 12");
    CHECK(info.precisions[TL_F16] == TL_PRECISION_NATIVE);
    CHECK(info.precisions[TL_BF16] == TL_PRECISION_CONVERTED);
    CHECK(info.peak_flops[TL_FP8] == info.peak_flops[TL_F32] && info.peak_flops[TL_F32] > 0);
    check_agrees("dtype bf16; index i, j, k : 16; C[i, k] = A[i, j] B[j, k]",
                 (run_settings){.backend = cuda});
    CHECK(!double_inspect().violation[0]);
}

static void volta_takes_the_cublas_that_has_code_for_it(void)
{
    double_reset((double_settings){.capability = 70, .shared_bytes = 96 << 10});
    check_agrees("dtype f16; index q : 16; index p : 32; index d : 16; P[q, p] = SOFTMAX p. Q[q, "
                 "d] K[p, d]\n"
                 "O[q, d] = P[q, p] K[p, d]; Y[q, p] = O[q, d] K[p, d]",
                 (run_settings){.backend = cuda, .pipeline = "standard"});
    CHECK(!double_inspect().violation[0] && double_inspect().products > 0);
}

static void what_cublas_refuses_runs_another_way(void)
{
    const char *text = "dtype f16; index i, j, k : 16; C[i, k] = A[i, j] B[j, k] + c[k]";
    run_settings way = {.backend = cuda, .pipeline = "standard"};
    double_reset((double_settings){.refuses_epilogues = true});
    check_agrees(text, way);
    CHECK(!double_inspect().violation[0] && double_inspect().products > 0);
    double_reset((double_settings){.refuses_products = true});
    check_agrees(text, way);
    CHECK(!double_inspect().violation[0] && double_inspect().products == 0 &&
          !double_inspect().held);
}

/* The double's own clock stands still. */
static void a_shared_device_is_timed_by_the_host(void)
{
    trial s = begin("index i : 8; y[i] = -x[i]");
    for (int is_shared = 0; is_shared < 2; is_shared++) {
        tl_diag diag;
        double seconds;
        double_reset((double_settings){0});
        s.options.is_shared = is_shared;
        REQUIRE_OK(attach(&s, &diag), &diag);
        REQUIRE_OK(cuda->run(s.exec, 40, &seconds, &diag), &diag);
        CHECK((seconds > 0) == is_shared);
        detach(&s);
    }
    end(&s);
}

static void several_steps_replay_as_a_graph_and_see_new_inputs(void)
{
    tl_diag diag;
    double seconds;
    trial s = begin("dtype f16; index i, j, k : 16; Y[i, k] = abs(A[i, j] A[j, k])");
    double_reset((double_settings){0});
    REQUIRE_OK(attach(&s, &diag), &diag);
    REQUIRE_OK(cuda->run(s.exec, 1, &seconds, &diag), &diag);
    for (int64_t cell = 0; cell < s.inputs.items[0].cells; cell++)
        tl_tensor_set(s.inputs.items, cell, 3);
    REQUIRE_OK(cuda->bind(s.exec, &s.inputs, &s.outputs, &diag), &diag);
    double_report before = double_inspect();
    REQUIRE_OK(cuda->run(s.exec, 20, &seconds, &diag), &diag);
    REQUIRE_OK(cuda->fetch(s.exec, &diag), &diag);
    CHECK(double_inspect().replays == before.replays + 20 && before.uploads == 1);
    CHECK(double_inspect().products == before.products + 20);
    CHECK(tl_tensor_get(s.outputs.items, 255) == 16 * 9);
    detach(&s);
    end(&s);
}

TEST_MAIN(TEST(each_failure_is_reported_and_leaks_nothing), TEST(what_is_missing_is_named),
          TEST(a_full_device_names_the_tensor), TEST(older_devices_convert_what_they_lack),
          TEST(volta_takes_the_cublas_that_has_code_for_it),
          TEST(what_cublas_refuses_runs_another_way), TEST(a_shared_device_is_timed_by_the_host),
          TEST(several_steps_replay_as_a_graph_and_see_new_inputs))
