#include <stdlib.h>
#include <string.h>

#include "tests/results/sample.h"

static tl_result *parse(const char *text)
{
    tl_result *result;
    tl_diag diag;
    REQUIRE_OK(tl_result_from_text(sample_arena(), text, &result, &diag), &diag);
    return result;
}

static void check_text(const tl_result *result, const char *expected)
{
    char *text = tl_result_to_text(result);
    if (!text || strcmp(text, expected) != 0)
        FAIL("%s is not %s", text, expected);
    free(text);
}

static void members_come_back_as_they_were_written(void)
{
    tl_result *result = sample_result("a \"b\" \xff", 1.0 / 3);
    result->heading.seed = INT64_MAX;
    TL_PUSH(sample_arena(), result->heading.sizes, (tl_size){"i", 7});
    TL_PUSH(sample_arena(), result->plan.passes, "fuse");
    result->backends.items->verification.ok = TL_UNANSWERED;
    result->backends.items->verification.reason = "chaotic";
    char *text = tl_result_to_text(result);
    CHECK_CONTAINS(text, "\"ok\":null");
    const tl_result *read = parse(text);
    free(text);
    CHECK(strcmp(read->heading.id, "a \"b\" \xEF\xBF\xBD") == 0 && read->heading.seed == INT64_MAX);
    REQUIRE(read->heading.sizes.count == 1 && read->plan.passes.count == 1 &&
            read->backends.count == 1);
    CHECK(read->heading.sizes.items->size == 7 && strcmp(read->plan.passes.items[0], "fuse") == 0);
    const tl_backend_result *entry = read->backends.items;
    CHECK(entry->execution->times.median_ms == 1.0 / 3 && isnan(entry->execution->gflops));
    CHECK(entry->verification.ok == TL_UNANSWERED &&
          strcmp(entry->verification.reason, "chaotic") == 0);
}

static void what_is_missing_or_mistyped_is_unknown(void)
{
    const tl_result *read = parse("{\"id\":\"a\",\"seed\":\"x\",\"name\":3,\"cost\":[],"
                                  "\"backends\":[{\"execution\":{\"median_ms\":\"1\"}},5]}");
    CHECK(read->heading.seed == TL_UNKNOWN && !read->heading.name[0] && !read->plan.cost);
    REQUIRE(read->backends.count == 2);
    const tl_summary *times = &read->backends.items[0].execution->times;
    CHECK(isnan(times->median_ms) && !tl_interval_is_known(times->ci95_ms));
    CHECK(!read->backends.items[1].execution && read->backends.items[1].threads == TL_UNKNOWN);
}

static void a_stored_result_keeps_what_is_not_known(void)
{
    const char *stored = "{\"id\":\"a\",\"future\":[1,2.5],\"execution\":{\"x\":1},\"backends\":["
                         "{\"execution\":{\"x\":1}},{\"execution\":{\"x\":2},\"cycles\":9}]}";
    tl_result *read = parse(stored);
    check_text(read, stored);
    read->saved.label = "new";
    read->backends.items++;
    read->backends.count--;
    check_text(read, "{\"id\":\"a\",\"future\":[1,2.5],\"execution\":{\"x\":2},\"backends\":["
                     "{\"execution\":{\"x\":2},\"cycles\":9}],\"label\":\"new\"}");
}

TEST_MAIN(TEST(members_come_back_as_they_were_written),
          TEST(what_is_missing_or_mistyped_is_unknown),
          TEST(a_stored_result_keeps_what_is_not_known))
