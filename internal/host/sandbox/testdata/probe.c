// Does what each pair of arguments says, and prints "ok" or the error.
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define ON(name) if (strcmp(action, name) == 0)

static void report(int result) { puts(result < 0 ? strerror(errno) : "ok"); }

static int loopback(const char *port, int listens) {
  struct sockaddr_in at = {AF_INET, htons(atoi(port)), {htonl(INADDR_LOOPBACK)}};
  int s = socket(AF_INET, SOCK_STREAM, 0);
  if (!listens) return connect(s, (struct sockaddr *)&at, sizeof at);
  return bind(s, (struct sockaddr *)&at, sizeof at) < 0 ? -1 : listen(s, 1);
}

static int spawn(const char *program) {
  int status;
  if (fork() == 0) {
    execl(program, program, (char *)0);
    _exit(errno);
  }
  wait(&status);
  errno = WEXITSTATUS(status);
  return errno ? -1 : 0;
}

static void print_status(const char *field) {
  char line[256];
  for (FILE *f = fopen("/proc/self/status", "r"); fgets(line, sizeof line, f);)
    if (strncmp(line, field, strlen(field)) == 0) fputs(line, stdout);
}

int main(int argc, char **argv) {
  for (int i = 1; i + 1 < argc; i += 2) {
    const char *action = argv[i], *value = argv[i + 1];
    struct stat info;
    ON("read") report(open(value, O_RDONLY));
    ON("write") report(open(value, O_WRONLY | O_CREAT, 0644));
    ON("stat") report(stat(value, &info));
    ON("access") report(access(value, R_OK));
    ON("below") report(openat(open("/usr", O_RDONLY), value, O_RDONLY));
    ON("listen") report(loopback(value, 1));
    ON("connect") report(loopback(value, 0));
    ON("spawn") report(spawn(value));
    ON("env") puts(getenv(value) ? getenv(value) : "unset");
    ON("status") print_status(value);
    ON("flood") for (int n = atoi(value); n > 0; n--) putchar('x');
    ON("orphan") if (fork() == 0) pause();
    ON("pause") pause();
    ON("abort") abort();
    ON("exit") exit(atoi(value));
    fflush(stdout);
  }
}
