// Runs the real programs.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "tests/support/files.h"

namespace demilog::testing {

using Arguments = std::vector<std::string>;

struct Finished {
  int exit_code = 0;  // 128 and the signal's number, if a signal ended it.
  std::string out;
  std::string err;
};

// A program of ProgramFolder(), or at a full path. It is killed when this is destroyed, or when its
// parent thread ends.
class Process {
 public:
  // An empty `output` is a file that Wait reads back.
  Process(const std::string& program, std::vector<std::string> arguments,
          const std::string& input = "/dev/null", const std::string& output = "");
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t id() const { return id_; }
  bool IsRunning();
  double ResidentBytes() const;
  size_t OpenDescriptors() const;
  std::string ErrorsSoFar() const { return ReadFile(folder_.Path("err")); }

  Finished Wait();
  Finished Signal(int signal);

 private:
  TemporaryFolder folder_;
  pid_t id_ = 0;
  int status_ = 0;
  bool has_ended_ = false;
};

// Measures the peak resident memory of a program of ProgramFolder().
class PeakMeter {
 public:
  Process Start(const std::string& program, Arguments arguments) const;

  // The program must have ended.
  double bytes() const { return std::stod(ReadFile(folder_.Path("peak"))); }

 private:
  TemporaryFolder folder_;
};

// A demilogd on loopback, with free ports unless the arguments name others.
class Server : public Process {
 public:
  enum class Await : uint8_t { kListening, kReady };

  explicit Server(const std::string& store, Arguments arguments = {},
                  const std::string& program = "demilogd", Await await = Await::kReady);

  void AwaitReady() { AwaitLog("ready"); }

  const std::string& address() const { return address_; }
  int metrics_port() const { return metrics_port_; }

  // The whole HTTP response from the metrics port.
  std::string Get(const std::string& path) const;

  // The value of a series, such as name{label="value"}. 0 if there is none.
  double Metric(const std::string& series) const;

 private:
  std::string AwaitLog(const std::string& message);

  std::string address_;
  int metrics_port_ = 0;
};

// Whether the condition comes to hold within a minute.
bool Eventually(const std::function<bool()>& condition);

// A loopback port that nothing listens on, that no running test has been given, and that the system
// does not hand out by itself.
int FreePort();

int NumberFromEnvironment(const char* name, int otherwise);

// A sanitizer keeps freed memory, so a process's size then says nothing.
#ifdef __SANITIZE_ADDRESS__
inline constexpr bool kIsSanitized = true;
#else
inline constexpr bool kIsSanitized = false;
#endif

// Whether DEMILOG_REQUIRE_GPU=1, under which a missing GPU is a failure.
bool IsGpuRequired();

}  // namespace demilog::testing
