// Runs the real programs.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "tests/support/files.h"

namespace demilog::testing {

struct Finished {
  int exit_code = 0;  // 128 and the signal's number, if a signal ended it.
  std::string out;
  std::string err;
};

// A program of ProgramFolder(). It is killed when this is destroyed, or when its parent thread
// ends.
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
  std::string ErrorsSoFar() const { return ReadFile(folder_.Path("err")); }

  Finished Wait();
  Finished Signal(int signal);

 private:
  TemporaryFolder folder_;
  pid_t id_ = 0;
  int status_ = 0;
  bool has_ended_ = false;
};

// A demilogd on free loopback ports, ready for calls.
class Server : public Process {
 public:
  explicit Server(const std::string& store, std::vector<std::string> arguments = {});

  const std::string& address() const { return address_; }

  // The whole HTTP response from the metrics port.
  std::string Get(const std::string& path) const;

 private:
  std::string address_;
  int metrics_port_ = 0;
};

// Whether DEMILOG_REQUIRE_GPU=1, under which a missing GPU is a failure.
bool IsGpuRequired();

}  // namespace demilog::testing
