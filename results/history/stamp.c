#include "results/history/stamp.h"

#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <sqlite3.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

tl_stamp tl_stamp_now(void)
{
    tl_stamp stamp;
    struct tm utc;
    time_t now = time(NULL);
    strftime(stamp.text, sizeof stamp.text, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &utc));
    return stamp;
}

static bool start_git(int output, pid_t *git)
{
    const char *words[] = {"git", "rev-parse", "--verify", "--quiet", "HEAD", NULL};
    posix_spawn_file_actions_t actions;
    if (posix_spawn_file_actions_init(&actions) != 0)
        return false;
    bool started =
        posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) == 0 &&
        posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0) == 0 &&
        posix_spawnp(git, words[0], &actions, NULL, (char *const *)words, environ) == 0;
    posix_spawn_file_actions_destroy(&actions);
    return started;
}

tl_stamp tl_stamp_commit(void)
{
    tl_stamp stamp = {0};
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return stamp;
    pid_t git;
    bool started = start_git(ends[1], &git);
    close(ends[1]);
    if (started && waitpid(git, NULL, 0) == git &&
        read(ends[0], stamp.text, sizeof stamp.text - 1) > 0)
        stamp.text[strspn(stamp.text, "0123456789abcdef")] = '\0';
    close(ends[0]);
    return stamp;
}

tl_stamp tl_stamp_unique(void)
{
    tl_stamp stamp;
    uint64_t bits[2];
    sqlite3_randomness(sizeof bits, bits);
    snprintf(stamp.text, sizeof stamp.text, "%016" PRIx64 "%016" PRIx64, bits[0], bits[1]);
    return stamp;
}

tl_stamp tl_stamp_of_hash(uint64_t hash)
{
    tl_stamp stamp;
    snprintf(stamp.text, sizeof stamp.text, "%016" PRIx64, hash);
    return stamp;
}
