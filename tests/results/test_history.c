#include <ftw.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "results/history/history.h"
#include "support/random.h"
#include "tests/harness/programs.h"
#include "tests/results/sample.h"

typedef struct {
    char folder[64], path[96];
} scratch;

static scratch scratch_create(void)
{
    scratch made = {.folder = "/tmp/tlbench-history-XXXXXX"};
    REQUIRE(mkdtemp(made.folder) != NULL);
    snprintf(made.path, sizeof made.path, "%s/history.db", made.folder);
    return made;
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place)
{
    (void)about, (void)kind, (void)place;
    return remove(path);
}

static void scratch_remove(const scratch *place)
{
    CHECK(nftw(place->folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0);
}

static void run_sql(const char *path, const char *sql)
{
    sqlite3 *database;
    REQUIRE(sqlite3_open(path, &database) == SQLITE_OK);
    CHECK(sqlite3_exec(database, sql, NULL, NULL, NULL) == SQLITE_OK);
    sqlite3_close(database);
}

/* Keeps `count` results of a few pages each. Imports, where saving would start git every time. */
static tl_status keep(const char *path, const char *label, int count, tl_diag *diag)
{
    tl_results results = {0};
    for (int i = 0; i < count; i++) {
        tl_result *result = sample_result(label, 1 + i);
        result->program = tl_arena_printf(sample_arena(), "%*s", 6000, "");
        TL_PUSH(sample_arena(), results, result);
    }
    tl_history *history;
    int added;
    tl_status status = tl_history_open(path, true, NULL, &history, diag);
    if (status == TL_OK)
        status = tl_history_import(history, sample_arena(), results, label, &added, diag);
    tl_history_close(history);
    return status;
}

static tl_results find(const char *path, tl_history_filter filter)
{
    tl_history *history;
    tl_diag diag;
    REQUIRE_OK(tl_history_open(path, false, NULL, &history, &diag), &diag);
    tl_results results = {0};
    REQUIRE_OK(tl_history_find(history, sample_arena(), &filter, &results, &diag), &diag);
    tl_history_close(history);
    return results;
}

static size_t count_found(const char *path, tl_history_filter filter)
{
    return (size_t)find(path, filter).count;
}

static void saves_valid_results_with_their_stamps(void)
{
    scratch place = scratch_create();
    CHECK(count_found(place.path, (tl_history_filter){0}) == 0);
    CHECK(access(place.path, F_OK) != 0);

    const char *label = "'); DROP TABLE results; -- é";
    tl_results results = RESULTS(sample_result("good", 1.0 / 3), sample_result("partial", 1),
                                 sample_result("wrong", 1));
    results.items[1]->partial = true;
    results.items[2]->backends.items->verification.ok = TL_NO;
    tl_history *history;
    tl_diag diag;
    REQUIRE_OK(tl_history_open(place.path, true, NULL, &history, &diag), &diag);
    REQUIRE_OK(tl_history_save(history, sample_arena(), results, label, (tl_texts){0}, &diag),
               &diag);
    REQUIRE_OK(tl_history_save(history, sample_arena(), results, label, (tl_texts){0}, &diag),
               &diag);
    tl_history_close(history);

    tl_results found = find(place.path, (tl_history_filter){.label = label});
    REQUIRE(found.count == 2);
    CHECK(tl_result_hash(found.items[1]) == tl_result_hash(results.items[0]));
    CHECK(tl_result_hash(found.items[0]) != tl_result_hash(results.items[0]));
    CHECK(strlen(found.items[0]->saved.saved_at) == 20);
    CHECK(!results.items[1]->saved.saved_at[0]);
    scratch_remove(&place);
}

static void opens_format_1_and_filters_it(void)
{
    static const struct {
        tl_history_filter filter;
        size_t count;
    } cases[] = {{{0}, 2},
                 {{.label = "v1"}, 1},
                 {{.label = "v"}, 0},
                 {{.benchmark = "MATMUL"}, 1},
                 {{.benchmark = "%"}, 0},
                 {{.device = "gpu"}, 1},
                 {{.device = "cuda", .last = 1}, 1},
                 {{.device = "cpu"}, 2},
                 {{.until = "2026-01-31"}, 1},
                 {{.until = "2026-2"}, 2},
                 {{.since = "2026-02-01"}, 1},
                 {{.since = "2026-02-01T08:30:00Z"}, 1},
                 {{.since = "2026-02-01 08:31"}, 0},
                 {{.last = 1}, 1}};
    scratch place = scratch_create();
    char *sql = read_program("tests/results/history-format-1.sql");
    run_sql(place.path, sql);
    free(sql);
    for (int i = 0; i < TL_COUNT(cases); i++)
        if (count_found(place.path, cases[i].filter) != cases[i].count)
            FAIL("filter %d should keep %zu", i, cases[i].count);

    tl_results on_gpu = find(place.path, (tl_history_filter){.device = "gpu"});
    REQUIRE(on_gpu.count == 1 && on_gpu.items[0]->backends.count == 1);
    CHECK_NEAR(on_gpu.items[0]->execution->times.median_ms, 0.5, 0);

    tl_history *history;
    tl_diag diag;
    REQUIRE_OK(tl_history_open(place.path, true, NULL, &history, &diag), &diag);
    const char *bad_dates[] = {"yesterday", "2026-02-30", "1-2-26", "2026-02-01T25:00"};
    for (int i = 0; i < TL_COUNT(bad_dates); i++)
        CHECK(tl_history_find(history, sample_arena(), &(tl_history_filter){.since = bad_dates[i]},
                              &on_gpu, &diag) == TL_ERR_INPUT);
    tl_history_close(history);
    REQUIRE_OK(keep(place.path, "new", 1, &diag), &diag);
    CHECK(count_found(place.path, (tl_history_filter){0}) == 3);
    scratch_remove(&place);
}

static void importing_twice_adds_nothing(void)
{
    scratch place = scratch_create();
    tl_diag diag;
    REQUIRE_OK(keep(place.path, "once", 3, &diag), &diag);
    REQUIRE_OK(keep(place.path, "once", 4, &diag), &diag);
    CHECK(count_found(place.path, (tl_history_filter){0}) == 4);
    scratch_remove(&place);
}

static void eight_writers_at_once_all_appear(void)
{
    enum { WRITERS = 8 };
    scratch place = scratch_create();
    int start[2];
    REQUIRE(pipe(start) == 0);
    for (int i = 0; i < WRITERS; i++)
        if (fork() == 0) {
            char label[] = {(char)('a' + i), '\0'}, byte;
            tl_diag diag;
            close(start[1]);
            _exit(read(start[0], &byte, 1) == 0 ? (int)keep(place.path, label, 3, &diag) : 1);
        }
    close(start[0]);
    close(start[1]);
    for (int i = 0, status; i < WRITERS; i++)
        CHECK(wait(&status) > 0 && status == 0);
    CHECK(count_found(place.path, (tl_history_filter){0}) == (size_t)3 * WRITERS);
    scratch_remove(&place);
}

/* Saves until it is killed, and sends a byte for each save that was reported done. */
static _Noreturn void save_forever(const char *path, int acknowledgements)
{
    for (int i = 0;; i++) {
        char label[32];
        tl_diag diag;
        snprintf(label, sizeof label, "%d-%d", (int)getpid(), i);
        if (keep(path, label, 2, &diag) != TL_OK || write(acknowledgements, "", 1) != 1)
            _exit(1);
    }
}

static void a_hundred_kills_leave_it_whole(void)
{
    scratch place = scratch_create();
    char journal[128], byte;
    snprintf(journal, sizeof journal, "%s-journal", place.path);
    tl_random random = {1};
    for (int kill_count = 0; kill_count < 100; kill_count++) {
        int ends[2], status, reported = 0;
        REQUIRE(pipe(ends) == 0);
        remove(journal); /* after the reader below, at most a harmless one without a header */
        pid_t writer = fork();
        REQUIRE(writer >= 0);
        if (writer == 0)
            save_forever(place.path, ends[1]);
        close(ends[1]);
        for (int polls = 0; polls < 10000 && access(journal, F_OK) != 0; polls++)
            usleep(20);
        usleep((useconds_t)tl_random_below(&random, 100 << (kill_count % 6)));
        kill(writer, SIGKILL);
        CHECK(waitpid(writer, &status, 0) == writer && WIFSIGNALED(status));
        while (read(ends[0], &byte, 1) == 1)
            reported++;
        close(ends[0]);

        char prefix[32];
        snprintf(prefix, sizeof prefix, "%d-", (int)writer);
        int found = (int)count_found(place.path, (tl_history_filter){.benchmark = prefix});
        if (found != 2 * reported && found != 2 * reported + 2)
            FAIL("%d saves of two results were reported, and %d results are there", reported,
                 found);
    }
    scratch_remove(&place);
}

static void a_full_disk_loses_nothing(void)
{
    scratch place = scratch_create();
    tl_diag diag;
    REQUIRE_OK(keep(place.path, "before", 2, &diag), &diag);
    struct rlimit usual;
    struct stat file;
    REQUIRE(getrlimit(RLIMIT_FSIZE, &usual) == 0 && stat(place.path, &file) == 0);
    signal(SIGXFSZ, SIG_IGN);
    for (rlim_t room = 0; room < (rlim_t)file.st_size + 20000; room += 9000) {
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){room, usual.rlim_max});
        tl_status status = keep(place.path, "too much", 10, &diag);
        setrlimit(RLIMIT_FSIZE, &usual);
        CHECK(status == TL_ERR_INPUT);
        CHECK_CONTAINS(diag.text, "cannot use the history");
        CHECK(count_found(place.path, (tl_history_filter){0}) == 2);
    }
    REQUIRE_OK(keep(place.path, "after", 1, &diag), &diag);
    scratch_remove(&place);
}

static size_t read_bytes(const char *path, char *bytes, size_t most)
{
    FILE *file = fopen(path, "rb");
    REQUIRE(file != NULL);
    size_t size = fread(bytes, 1, most, file);
    fclose(file);
    return size;
}

static void write_bytes(const char *path, const char *mode, long offset, const char *bytes)
{
    FILE *file = fopen(path, mode);
    REQUIRE(file != NULL);
    CHECK(fseek(file, offset, SEEK_SET) == 0 && fputs(bytes, file) >= 0);
    fclose(file);
}

/* Then removes the file. */
static void check_refused_untouched(const char *path, const char *message)
{
    static char before[1 << 17], after[1 << 17];
    size_t size = read_bytes(path, before, sizeof before);
    tl_history *history;
    tl_diag diag;
    for (int create = 0; create < 2; create++) {
        CHECK(tl_history_open(path, create, NULL, &history, &diag) == TL_ERR_INPUT);
        CHECK_CONTAINS(diag.text, message);
    }
    CHECK(read_bytes(path, after, sizeof after) == size && memcmp(before, after, size) == 0);
    CHECK(remove(path) == 0);
}

static void leaves_other_files_alone(void)
{
    scratch place = scratch_create();
    const char *path = place.path;
    tl_diag diag;
    write_bytes(path, "w", 0, "my notes\n");
    check_refused_untouched(path, "not a tlbench history");
    write_bytes(path, "w", 0, "\n");
    check_refused_untouched(path, "not a tlbench history");
    run_sql(path, "CREATE TABLE customers (name)");
    check_refused_untouched(path, "not a tlbench history");

    REQUIRE_OK(keep(path, "a", 4, &diag), &diag);
    run_sql(path, "PRAGMA user_version = 999");
    check_refused_untouched(path, "newer tlbench");
    REQUIRE_OK(keep(path, "a", 4, &diag), &diag);
    CHECK(truncate(path, 10000) == 0);
    check_refused_untouched(path, "damaged");
    REQUIRE_OK(keep(path, "a", 4, &diag), &diag);
    write_bytes(path, "r+", 4096, "this is not a page");
    check_refused_untouched(path, "damaged");
    scratch_remove(&place);
}

TEST_MAIN(TEST(saves_valid_results_with_their_stamps), TEST(opens_format_1_and_filters_it),
          TEST(importing_twice_adds_nothing), TEST(eight_writers_at_once_all_appear),
          TEST(a_hundred_kills_leave_it_whole), TEST(a_full_disk_loses_nothing),
          TEST(leaves_other_files_alone))
