#ifdef USE_SOCKET

#include <ema_fs/collective/transport.h>

#include <LightGBM/utils/log.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <climits>
#include <map>
#include <network/socket_wrapper.hpp>
#include <system_error>

#ifndef _WIN32
#include <poll.h>
#endif

namespace LightGBM::ema_fs {
namespace {

// A rank that runs upstream LightGBM reads this instead of its first message, which it reduces as an int with max or
// min. The handshake has that message's length, so neither side blocks on more bytes, and is negative, so it is not a
// valid feature count.
constexpr char kHandshake[] = {'E', 'F', 2, '\x80'};
constexpr int kHandshakeLength = sizeof(kHandshake);

#ifdef _WIN32
constexpr int kSendFlags = 0, kShutdownBoth = SD_BOTH;
int GetLastSocketError() { return WSAGetLastError(); }
bool IsTransientError() { return GetLastSocketError() == WSAEWOULDBLOCK; }
int PollSockets(std::vector<pollfd>* events, int timeout_ms) {
  return WSAPoll(events->data(), events->size(), timeout_ms);
}
void SetNonBlocking(SOCKET socket) {
  u_long enabled = 1;
  ioctlsocket(socket, FIONBIO, &enabled);
}
#else
constexpr int kSendFlags = MSG_NOSIGNAL, kShutdownBoth = SHUT_RDWR;
int GetLastSocketError() { return errno; }
bool IsTransientError() { return errno == EAGAIN || errno == EINTR; }
int PollSockets(std::vector<pollfd>* events, int timeout_ms) {
  return poll(events->data(), events->size(), timeout_ms);
}
void SetNonBlocking(SOCKET socket) { fcntl(socket, F_SETFL, fcntl(socket, F_GETFL) | O_NONBLOCK); }
#endif

std::string GetLastErrorMessage() { return std::system_category().message(GetLastSocketError()); }

}  // namespace

void Transport::Open(int local_rank, int timeout_minutes) {
  timeout_minutes_ = timeout_minutes;
  std::map<int, std::string> pending_handshakes;
  for (int rank = 0; rank < static_cast<int>(sockets_.size()); ++rank) {
    if (rank == local_rank) continue;
    if (sockets_[rank] == nullptr) CloseAndThrow(rank, "could not be reached. Check machines and local_listen_port");
    SetNonBlocking(sockets_[rank]->handle());
    SendRecv(rank, kHandshake, kHandshakeLength, rank, nullptr, 0);
    pending_handshakes[rank];
  }
  // A rank that runs upstream LightGBM first sends to only one neighbor, so all ranks are polled together.
  while (!pending_handshakes.empty()) {
    std::vector<pollfd> events;
    for (const auto& entry : pending_handshakes) events.push_back({sockets_[entry.first]->handle(), POLLIN, 0});
    WaitForEvents(events, pending_handshakes.begin()->first);
    for (auto entry = pending_handshakes.begin(); entry != pending_handshakes.end();) {
      auto& [rank, received_bytes] = *entry;
      char buffer[kHandshakeLength];
      received_bytes.append(
          buffer, ReceiveNonBlocking(rank, buffer, kHandshakeLength - static_cast<int>(received_bytes.size())));
      if (!std::equal(received_bytes.begin(), received_bytes.end(), kHandshake)) {
        CloseAndThrow(rank,
                      "runs another build of LightGBM, such as the stock one. Install the same build on every machine");
      }
      entry = received_bytes.size() == kHandshakeLength ? pending_handshakes.erase(entry) : std::next(entry);
    }
  }
}

void Transport::SendRecv(int send_rank, const char* send_data, int send_len, int recv_rank, char* recv_data,
                         int recv_len) {
  for (int num_sent = 0, num_received = 0;;) {
    if (num_sent < send_len) num_sent += SendNonBlocking(send_rank, send_data + num_sent, send_len - num_sent);
    if (num_received < recv_len) {
      num_received += ReceiveNonBlocking(recv_rank, recv_data + num_received, recv_len - num_received);
    }
    std::vector<pollfd> events;
    if (num_sent < send_len) events.push_back({sockets_[send_rank]->handle(), POLLOUT, 0});
    if (num_received < recv_len) events.push_back({sockets_[recv_rank]->handle(), POLLIN, 0});
    if (events.empty()) return;
    WaitForEvents(std::move(events), num_received < recv_len ? recv_rank : send_rank);
  }
}

int Transport::SendNonBlocking(int rank, const char* data, int len) {
  const auto num_bytes = send(sockets_[rank]->handle(), data, len, kSendFlags);
  if (num_bytes < 0 && IsTransientError()) return 0;
  if (num_bytes < 0) CloseAndThrow(rank, std::string("disconnected: ") + GetLastErrorMessage());
  bytes_sent_ += num_bytes;
  return static_cast<int>(num_bytes);
}

int Transport::ReceiveNonBlocking(int rank, char* data, int len) {
  const auto num_bytes = recv(sockets_[rank]->handle(), data, len, 0);
  if (num_bytes < 0 && IsTransientError()) return 0;
  if (num_bytes <= 0) {
    CloseAndThrow(rank, std::string("disconnected: ") + (num_bytes < 0 ? GetLastErrorMessage() : "Connection closed"));
  }
  return static_cast<int>(num_bytes);
}

void Transport::WaitForEvents(std::vector<pollfd> events, int awaited_rank) {
  using Clock = std::chrono::steady_clock;
  const auto start = Clock::now();
  int num_ready;
  do {
    // A signal restarts the wait, but not the timeout.
    const int64_t elapsed_ms = std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - start).count();
    const int64_t remaining_ms = std::clamp<int64_t>(int64_t{60000} * timeout_minutes_ - elapsed_ms, 0, INT_MAX);
    num_ready = PollSockets(&events, timeout_minutes_ > 0 ? static_cast<int>(remaining_ms) : -1);
  } while (num_ready < 0 && IsTransientError());
  if (num_ready < 0) CloseAndThrow(awaited_rank, std::string("could not be polled: ") + GetLastErrorMessage());
  if (num_ready == 0) {
    CloseAndThrow(awaited_rank, "did not respond within time_out=" + std::to_string(timeout_minutes_) + " minutes");
  }
}

void Transport::Close() {
  for (const auto& socket : sockets_) {
    if (socket == nullptr) continue;
    // close() alone would not notify the peer while a forked child has a copy of the descriptor.
    shutdown(socket->handle(), kShutdownBoth);
    socket->Close();
  }
}

void Transport::CloseAndThrow(int rank, const std::string& reason) {
  Close();
  Log::Fatal("Distributed training stopped because rank %d %s", rank, reason.c_str());
  __builtin_unreachable();
}

}  // namespace LightGBM::ema_fs

#endif  // USE_SOCKET
