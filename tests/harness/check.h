/* What every test program needs on top of CUnit. */
#pragma once

#include <CUnit/Basic.h>
#include <stdbool.h>

#include "support/diag.h"

typedef struct {
    const char *name;
    void (*run)(void);
} test_case;

/* Runs the tests whose names contain argv[1], or all of them. */
int run_tests(const test_case *tests, size_t count, int argc, char **argv);

#define TEST(function) ((test_case){#function, function})
#define TEST_MAIN(...)                                                                             \
    int main(int argc, char **argv)                                                                \
    {                                                                                              \
        const test_case tests[] = {__VA_ARGS__};                                                   \
        return run_tests(tests, sizeof tests / sizeof *tests, argc, argv);                         \
    }

/* Says why a test cannot run on this machine. If none could, the exit status is 77. */
void skip_test(const char *reason);
bool is_x86(void); /* and if not, skips the test */

void record_failure(const char *file, int line, const char *format, ...) TL_PRINTF(3, 4);
_Noreturn void abandon_test(void);
void check_that(bool holds, const char *condition, const char *file, int line);
void check_near(double got, double want, double tolerance, const char *file, int line);
void check_contains(const char *text, const char *part, const char *file, int line);
void require_ok(tl_status status, const tl_diag *diag, const char *file, int line);

/* A failed CHECK lets its test go on; a failed REQUIRE ends it. */
#define FAIL(...) record_failure(__FILE__, __LINE__, __VA_ARGS__)
#define CHECK(condition) check_that(condition, #condition, __FILE__, __LINE__)
#define CHECK_NEAR(got, want, tolerance) check_near(got, want, tolerance, __FILE__, __LINE__)
#define CHECK_CONTAINS(text, part) check_contains(text, part, __FILE__, __LINE__)
#define REQUIRE(condition) ((condition) ? CHECK(true) : (FAIL("%s", #condition), abandon_test()))
#define REQUIRE_OK(status, diag) require_ok(status, diag, __FILE__, __LINE__)
