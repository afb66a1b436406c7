/* QEMU refuses IP_MULTICAST_IF, and Fast DDS then sends nothing at all, not even unicast.
   Without that option, multicast leaves by the default route. */
#include <errno.h>
#include <netinet/in.h>
#include <sys/syscall.h>
#include <unistd.h>

int setsockopt(int socket, int level, int option, const void *value, socklen_t size) {
  int status = syscall(SYS_setsockopt, socket, level, option, value, size);
  int refused = status && errno == ENOPROTOOPT && level == IPPROTO_IP && option == IP_MULTICAST_IF;
  return refused ? 0 : status;
}
