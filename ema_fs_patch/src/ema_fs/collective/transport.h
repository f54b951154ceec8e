#ifndef EMA_FS_COLLECTIVE_TRANSPORT_H_
#define EMA_FS_COLLECTIVE_TRANSPORT_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

struct pollfd;

namespace LightGBM {

class TcpSocket;

namespace ema_fs {

// Transfers bytes between this rank and the others, over connected sockets.
//
// Any failure closes every connection before it throws. Ranks that wait for this one then fail too, even if this
// process catches the exception and continues.
class Transport {
 public:
  using Sockets = std::vector<std::unique_ptr<TcpSocket>>;

  // `sockets` has an entry per rank, and outlives this object.
  explicit Transport(const Sockets* sockets) : sockets_(*sockets) {}

  // Checks that every other rank is connected and uses this build's protocol.
  void Open(int local_rank, int timeout_minutes);

  // Sends and receives at the same time, and returns when both are complete. Either length may be 0.
  void SendRecv(int send_rank, const char* send_data, int send_len, int recv_rank, char* recv_data, int recv_len);

  void Close();

  int64_t bytes_sent() const { return bytes_sent_; }

 private:
  // Each transfers as many bytes as possible without blocking, and returns their number.
  int SendNonBlocking(int rank, const char* data, int len);
  int ReceiveNonBlocking(int rank, char* data, int len);

  void WaitForEvents(std::vector<pollfd> events, int awaited_rank);
  [[noreturn]] void CloseAndThrow(int rank, const std::string& reason);

  const Sockets& sockets_;
  int timeout_minutes_ = 0;
  int64_t bytes_sent_ = 0;
};

}  // namespace ema_fs
}  // namespace LightGBM

#endif  // EMA_FS_COLLECTIVE_TRANSPORT_H_
