#include "tests/harness/command.h"

#include <ctype.h>
#include <ftw.h>
#include <limits.h>
#include <math.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/arena.h"

static struct {
    char folder[PATH_MAX];
    tl_arena arena;
    json_t *documents;
} scratch;

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place)
{
    (void)about, (void)kind, (void)place;
    return remove(path);
}

static void clean_up(void)
{
    nftw(scratch.folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    tl_arena_release(&scratch.arena);
    json_decref(scratch.documents);
}

static void make_scratch(void)
{
    const char *temporary = getenv("TMPDIR");
    char examples[PATH_MAX];
    snprintf(scratch.folder, sizeof scratch.folder, "%s/tlbench-test-XXXXXX",
             temporary ? temporary : "/tmp");
    REQUIRE(mkdtemp(scratch.folder) && realpath("examples", examples));
    scratch.documents = json_array();
    atexit(clean_up);
    REQUIRE(symlink(examples, scratch_path("examples")) == 0);
    REQUIRE(mkdir(scratch_path(".streams"), 0700) == 0);
}

const char *scratch_path(const char *name)
{
    if (!scratch.folder[0])
        make_scratch();
    return tl_arena_printf(&scratch.arena, "%s/%s", scratch.folder, name);
}

void write_scratch_file(const char *name, const char *text)
{
    FILE *file = fopen(scratch_path(name), "w");
    REQUIRE(file);
    fputs(text, file);
    REQUIRE(fclose(file) == 0);
}

/* Test programs lie in tests/ of the build folder, and the command at its top. */
static const char *build_folder(void)
{
    char path[PATH_MAX];
    REQUIRE(realpath("/proc/self/exe", path));
    for (int level = 0; level < 2; level++) {
        char *slash = strrchr(path, '/');
        REQUIRE(slash);
        *slash = '\0';
    }
    return tl_arena_strdup(&scratch.arena, path);
}

pid_t start_shell(const char *script)
{
    static const char prelude[] =
        "cd \"$1\" && export PATH=\"$2:$PATH\" && "
        "export XDG_CACHE_HOME=\"$1.cache\" XDG_DATA_HOME=\"$1.data\" && "
        "exec bash -c \"$3\" </dev/null >.streams/$$.out 2>.streams/$$.err";
    const char *folder = scratch_path("");
    const char *words[] = {"bash", "-c", prelude, "bash", folder, build_folder(), script, NULL};
    pid_t process;
    REQUIRE(posix_spawnp(&process, "bash", NULL, NULL, (char *const *)words, environ) == 0);
    return process;
}

static const char *read_stream(pid_t process, const char *name)
{
    const char *path =
        tl_arena_printf(&scratch.arena, "%s%d.%s", scratch_path(".streams/"), (int)process, name);
    struct stat about;
    if (stat(path, &about) != 0)
        return "";
    char *text = TL_NEW(&scratch.arena, char, about.st_size + 1);
    FILE *file = fopen(path, "r");
    REQUIRE(file);
    text[fread(text, 1, (size_t)about.st_size, file)] = '\0';
    fclose(file);
    return text;
}

const char *shell_errors_so_far(pid_t process)
{
    return read_stream(process, "err");
}

command_result finish_shell(pid_t process)
{
    int status;
    REQUIRE(waitpid(process, &status, 0) == process);
    command_result result = {.status =
                                 WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                             .out = read_stream(process, "out"),
                             .err = read_stream(process, "err")};
    result.json = json_loads(result.out, JSON_REJECT_DUPLICATES, NULL);
    json_array_append_new(scratch.documents, result.json);
    return result;
}

command_result run_shell(const char *format, ...)
{
    char *script;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&script, format, args);
    va_end(args);
    REQUIRE(length >= 0);
    pid_t process = start_shell(script);
    free(script);
    return finish_shell(process);
}

json_t *json_at(const json_t *document, const char *path)
{
    size_t length = strcspn(path, ".");
    json_t *member = isdigit((unsigned char)path[0])
                         ? json_array_get(document, strtoul(path, NULL, 10))
                         : json_object_getn(document, path, length);
    return path[length] ? json_at(member, path + length + 1) : member;
}

double number_at(const json_t *document, const char *path)
{
    const json_t *member = json_at(document, path);
    return json_is_number(member) ? json_number_value(member) : NAN;
}

const char *text_at(const json_t *document, const char *path)
{
    const char *text = json_string_value(json_at(document, path));
    return text ? text : "";
}

void check_status(command_result result, int status, const char *file, int line)
{
    if (result.status == status)
        check_that(true, "", file, line);
    else
        record_failure(file, line, "status %d, not %d\n%.2000s\n%.4000s", result.status, status,
                       result.out, result.err);
}
