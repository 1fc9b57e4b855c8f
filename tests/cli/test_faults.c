#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "tests/harness/command.h"

#define OUTER "-q -b reference -e 'P[i,j] = a[i] b[j]' -d D:300"

/* Signals the command once it has said that. */
static command_result signal_at(const char *script, const char *cue, int number)
{
    pid_t process = start_shell(script);
    for (int waits = 0; waits < 6000 && !strstr(shell_errors_so_far(process), cue); waits++)
        usleep(10000);
    usleep(50000);
    kill(process, number);
    return finish_shell(process);
}

static void ctrl_c_reports_the_samples_so_far(void)
{
    command_result r =
        signal_at("exec tlbench examples/tiny.tl -n 1000000 --phase execution -v --json",
                  "execution cpu 3:", SIGINT);
    CHECK_STATUS(r, 130);
    CHECK(json_is_true(json_at(r.json, "partial")));
    CHECK(number_at(r.json, "execution.iterations") >= 3);
    r = signal_at("exec tlbench compare examples/tiny.tl -O0 -O2 -n 1000000 -b reference -v",
                  "execution standard 3:", SIGINT);
    CHECK_STATUS(r, 130);
    CHECK_CONTAINS(r.out, "partial");
    CHECK_CONTAINS(r.out, "baseline");
}

/* The cue comes once the command has opened the pipe, which then never ends. */
static void ctrl_c_ends_a_step_that_does_not_poll(void)
{
    command_result r = signal_at("mkfifo silent.tl; (exec 3> silent.tl; echo opened >&2; "
                                 "while kill -0 $$ 2> /dev/null; do sleep 0.1; done) & "
                                 "exec tlbench silent.tl --json",
                                 "opened", SIGINT);
    CHECK_STATUS(r, 130);
    CHECK_CONTAINS(text_at(r.json, "error.message"), "interrupted");
}

static void ctrl_c_ends_one_endless_sample(void)
{
    command_result r = signal_at("exec tlbench examples/tiny.tl -n 2 --warmup 0 --batch 1000000000"
                                 " -v --json -o partial.json",
                                 "codegen cpu 2:", SIGINT);
    CHECK_STATUS(r, 130);
    r = run_shell("cat partial.json");
    CHECK(json_is_true(json_at(r.json, "partial")));
    CHECK(number_at(r.json, "backends.0.codegen.iterations") == 2);
}

static void a_killed_command_leaves_no_draft(void)
{
    CHECK_STATUS(signal_at("mkdir killed; exec tlbench examples/tiny.tl -n 1000000 -b reference -v "
                           "--phase execution -o killed/result.txt",
                           "execution", SIGTERM),
                 128 + SIGTERM);
    CHECK(strcmp(run_shell("ls -A killed").out, "") == 0);
}

static void a_closed_pipe_or_a_full_disk_gets_a_message(void)
{
    command_result r = run_shell("set -o pipefail; tlbench run " OUTER " --json | head -c 1");
    CHECK_STATUS(r, 1);
    CHECK_CONTAINS(r.err, "cannot write to standard output: Broken pipe");
    r = run_shell("tlbench passes > /dev/full");
    CHECK_STATUS(r, 1);
    CHECK_CONTAINS(r.err, "No space left");
    r = run_shell("tlbench passes --json -o /dev/full");
    CHECK_STATUS(r, 1);
    CHECK_CONTAINS(r.err, "No space left");
}

static void a_failed_write_keeps_the_old_file(void)
{
    CHECK_STATUS(run_shell("mkdir kept && echo old > kept/P.npy"), 0);
    const char *ways[] = {"--output-dir kept", "--format csv -o kept/P.npy"};
    for (int i = 0; i < 2; i++) {
        command_result r = run_shell("ulimit -f 8; tlbench run " OUTER " %s", ways[i]);
        CHECK_STATUS(r, 1);
        CHECK_CONTAINS(r.err, "P.npy: File too large");
    }
    CHECK_STATUS(run_shell("tlbench run -e 'y = (' -o kept/P.npy"), 1);
    CHECK(strcmp(run_shell("ls -A kept; cat kept/P.npy").out, "P.npy\nold\n") == 0);
}

static void a_path_that_cannot_be_written_gets_a_message(void)
{
    write_scratch_file("own.tl", "s = 1\n");
    const char *cases[][2] = {{"--output-dir own.tl/results", "Not a directory"},
                              {"--output-dir ''", "cannot make the folder"},
                              {"-o absent/s.txt", "No such file"},
                              {"-o own.tl", "will not be overwritten"}};
    for (int i = 0; i < 4; i++) {
        command_result r = run_shell("tlbench run own.tl -b reference %s", cases[i][0]);
        CHECK_STATUS(r, 1);
        CHECK_CONTAINS(r.err, cases[i][1]);
    }
}

static void a_failed_allocation_gets_a_message(void)
{
    command_result r =
        run_shell("ASAN_OPTIONS=$ASAN_OPTIONS:allocator_may_return_null=1 tlbench run"
                  " -e 'y[i] = x[i]' -d i:900000000000000 --memory-limit none"
                  " --max-time 1e12 --json");
    CHECK_STATUS(r, 1);
    CHECK_CONTAINS(text_at(r.json, "error.message"), "out of memory");
}

/* The limit rises until the command has room. */
static void a_limit_on_address_space_ends_in_a_result_or_a_message(void)
{
#ifdef __SANITIZE_ADDRESS__
    skip_test("AddressSanitizer cannot start under such a limit");
#else
    int status = 1;
    for (int mebibytes = 300; status == 1 && mebibytes < 2000; mebibytes += 50) {
        command_result r = run_shell(
            "ulimit -v %d; timeout 60 tlbench examples/matmul.tl -q -n 1 --threads 2 -b blas",
            mebibytes << 10);
        status = r.status;
        if (status == 1)
            CHECK_CONTAINS(r.err, "memory");
    }
    CHECK(status == 0);
#endif
}

static void an_endless_source_is_refused(void)
{
    command_result r = run_shell("tlbench explain - < /dev/zero");
    CHECK_STATUS(r, 1);
    CHECK_CONTAINS(r.err, "longer than the limit");
}

TEST_MAIN(TEST(ctrl_c_reports_the_samples_so_far), TEST(ctrl_c_ends_a_step_that_does_not_poll),
          TEST(ctrl_c_ends_one_endless_sample), TEST(a_killed_command_leaves_no_draft),
          TEST(a_closed_pipe_or_a_full_disk_gets_a_message),
          TEST(a_failed_write_keeps_the_old_file),
          TEST(a_path_that_cannot_be_written_gets_a_message),
          TEST(a_failed_allocation_gets_a_message),
          TEST(a_limit_on_address_space_ends_in_a_result_or_a_message),
          TEST(an_endless_source_is_refused))
