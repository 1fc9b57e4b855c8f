/* What the libraries inside the wheel use in place of the system's own. */
#include <stdio.h>

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names
int __wrap_openblas_num_threads_env(void);

/* OpenBLAS then starts no thread when it is loaded, whatever the environment says. */
int __wrap_openblas_num_threads_env(void)
{
    return 1;
}

/* Some archives were compiled for executables, and can reach only variables in the same file as
 * their code. So these have copies here, made before any library starts. */
extern FILE *__real_stdin, *__real_stdout, *__real_stderr;
extern char *__real_program_invocation_name;
FILE *__wrap_stdin, *__wrap_stdout, *__wrap_stderr;
char *__wrap_program_invocation_name;

__attribute__((constructor(101))) static void copy_variables(void)
{
    __wrap_stdin = __real_stdin;
    __wrap_stdout = __real_stdout;
    __wrap_stderr = __real_stderr;
    __wrap_program_invocation_name = __real_program_invocation_name;
}
// NOLINTEND(bugprone-reserved-identifier)

/* libudev has no static archive. hwloc asks it only about disks, and does without if it is absent.
 */
#define ABSENT(name)                                                                               \
    void *name(void);                                                                              \
    void *name(void)                                                                               \
    {                                                                                              \
        return NULL;                                                                               \
    }

ABSENT(udev_new)
ABSENT(udev_unref)
ABSENT(udev_device_new_from_subsystem_sysname)
ABSENT(udev_device_get_property_value)
ABSENT(udev_device_unref)
