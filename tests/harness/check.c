#include "tests/harness/check.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ALL_SKIPPED = 77 };

static unsigned skipped;

void skip_test(const char *reason)
{
    printf("SKIPPED, as %s: nothing ", reason);
    skipped++;
}

int run_tests(const test_case *tests, size_t count, int argc, char **argv)
{
    if (CU_initialize_registry() != CUE_SUCCESS)
        return EXIT_FAILURE;
    CU_pSuite suite = CU_add_suite(argv[0], NULL, NULL);
    for (size_t i = 0; i < count; i++)
        if (argc < 2 || strstr(tests[i].name, argv[1]))
            CU_add_test(suite, tests[i].name, tests[i].run);
    CU_basic_set_mode(CU_BRM_VERBOSE);
    CU_basic_run_tests();
    bool passed = CU_get_number_of_failures() == 0 && CU_get_number_of_tests_run() > 0;
    bool has_run_any = CU_get_number_of_tests_run() > skipped;
    CU_cleanup_registry();
    return !passed ? EXIT_FAILURE : has_run_any ? EXIT_SUCCESS : ALL_SKIPPED;
}

void record_failure(const char *file, int line, const char *format, ...)
{
    char message[8192];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    CU_assertImplementation(CU_FALSE, (unsigned)line, message, file, "", CU_FALSE);
}

void abandon_test(void)
{
    CU_FAIL_FATAL("the test cannot go on");
    abort();
}

void check_that(bool holds, const char *condition, const char *file, int line)
{
    CU_assertImplementation(holds, (unsigned)line, condition, file, "", CU_FALSE);
}

void check_near(double got, double want, double tolerance, const char *file, int line)
{
    if (got == want || fabs(got - want) <= tolerance || (isnan(got) && isnan(want)))
        check_that(true, "", file, line);
    else
        record_failure(file, line, "got %.17g, want %.17g within %g", got, want, tolerance);
}

void check_contains(const char *text, const char *part, const char *file, int line)
{
    if (text && strstr(text, part))
        check_that(true, "", file, line);
    else
        record_failure(file, line, "\"%s\" is not in \"%s\"", part, text ? text : "(null)");
}

void require_ok(tl_status status, const tl_diag *diag, const char *file, int line)
{
    if (status == TL_OK)
        return;
    record_failure(file, line, "status %d: %s", status, diag->text);
    abandon_test();
}

bool is_x86(void)
{
#ifdef __x86_64__
    return true;
#else
    skip_test("it needs LLVM's x86-64 target");
    return false;
#endif
}
