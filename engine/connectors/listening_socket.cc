#include "engine/connectors/listening_socket.h"

#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <memory>

#include "aggregators/json_text.h"
#include "engine/common/text.h"
#include "weir/config.h"

namespace weir {
namespace {

bool IsLoopback(const sockaddr* address) {
  if (address->sa_family == AF_INET6) {
    return IN6_IS_ADDR_LOOPBACK(&reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr);
  }
  const in_addr_t host = ntohl(reinterpret_cast<const sockaddr_in*>(address)->sin_addr.s_addr);
  return host >> 24 == IN_LOOPBACKNET;
}

std::string BoundPort(int socket) {
  sockaddr_storage storage{};
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  std::array<char, NI_MAXSERV> port{};
  getsockname(socket, address, &size);
  getnameinfo(address, size, nullptr, 0, port.data(), port.size(), NI_NUMERICSERV);
  return port.data();
}

}  // namespace

absl::StatusOr<ListeningSocket> Listen(std::string_view address, Reach reach) {
  const size_t colon = address.rfind(':');
  const std::string_view host = address.substr(0, colon);
  const absl::StatusOr<uint64_t> port = ParseCount(address.substr(colon + 1), 0, UINT16_MAX);
  if (colon == std::string_view::npos || host.empty() || !port.ok()) {
    return UsageError(Quoted(address), " is not HOST:PORT, such as 127.0.0.1:8080");
  }
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  const std::string name(bracketed ? host.substr(1, host.size() - 2) : host);
  // Most clients try a name's IPv4 address, and not all try its others.
  const addrinfo hints = {.ai_flags = AI_NUMERICSERV,
                          .ai_family = name.find(':') == std::string::npos ? AF_INET : AF_INET6,
                          .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(name.c_str(), Concat(*port).c_str(), &hints, &found)) {
    return UsageError("cannot find the host ", Quoted(host), ": ", gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  if (reach == Reach::kLoopbackOnly && !IsLoopback(found->ai_addr)) {
    return absl::PermissionDeniedError(Concat(address, " is beyond loopback"));
  }

  Descriptor bound(socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const int on = 1;
  if (!bound.is_open() || setsockopt(bound.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      bind(bound.get(), found->ai_addr, found->ai_addrlen) != 0 ||
      listen(bound.get(), SOMAXCONN) != 0) {
    return SystemError("listen on", address);
  }
  std::string taken = Concat(host, ":", BoundPort(bound.get()));
  return ListeningSocket{std::move(bound), std::move(taken)};
}

}  // namespace weir
