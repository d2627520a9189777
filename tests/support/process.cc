#include "tests/support/process.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <thread>
#include <utility>

#include "absl/log/absl_check.h"
#include "absl/strings/match.h"

namespace demilog::testing {
namespace {

std::vector<std::string> ServerArguments(const std::string& store, std::vector<std::string> more) {
  if (IsGpuRequired() && std::ranges::count(more, "--device") == 0) {
    more.insert(more.end(), {"--device", "cuda"});
  }
  more.insert(more.end(),
              {"--store", store, "--listen", "127.0.0.1:0", "--metrics-listen", "127.0.0.1:0"});
  return more;
}

std::string LoggedText(const std::string& log, const std::string& key) {
  const std::string opening = "\"" + key + "\":\"";
  const size_t begin = log.find(opening) + opening.size();
  return log.substr(begin, log.find('"', begin) - begin);
}

}  // namespace

Process::Process(const std::string& program, std::vector<std::string> arguments,
                 const std::string& input, const std::string& output) {
  arguments.insert(arguments.begin(), ProgramFolder() / program);
  std::vector<char*> argv(arguments.size() + 1);
  for (size_t i = 0; i < arguments.size(); ++i) argv[i] = arguments[i].data();
  const std::array paths = {input, output.empty() ? folder_.Path("out") : output,
                            folder_.Path("err")};
  id_ = fork();
  ABSL_PCHECK(id_ >= 0);
  if (id_ != 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (int i = 0; i < 3; ++i) {
    dup2(open(paths[i].c_str(), (i == 0 ? O_RDONLY : O_WRONLY | O_CREAT) | O_CLOEXEC, 0600), i);
  }
  execv(argv[0], argv.data());
  _exit(127);
}

Process::~Process() {
  if (IsRunning() && kill(id_, SIGKILL) == 0) waitpid(id_, &status_, 0);
}

bool Process::IsRunning() {
  has_ended_ = has_ended_ || waitpid(id_, &status_, WNOHANG) != 0;
  return !has_ended_;
}

Finished Process::Wait() {
  if (!std::exchange(has_ended_, true)) waitpid(id_, &status_, 0);
  return {WIFEXITED(status_) ? WEXITSTATUS(status_) : 128 + WTERMSIG(status_),
          ReadFile(folder_.Path("out")), ErrorsSoFar()};
}

Finished Process::Signal(int signal) {
  if (IsRunning()) kill(id_, signal);
  return Wait();
}

Server::Server(const std::string& store, std::vector<std::string> arguments)
    : Process("demilogd", ServerArguments(store, std::move(arguments))) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(5);
  std::string log;
  while (!absl::StrContains(log = ErrorsSoFar(), R"("message":"ready")")) {
    ABSL_CHECK(IsRunning() && std::chrono::steady_clock::now() < deadline)
        << "demilogd did not become ready: " << ErrorsSoFar();
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  address_ = LoggedText(log, "address");
  const std::string metrics_address = LoggedText(log, "metrics_address");
  metrics_port_ = std::stoi(metrics_address.substr(metrics_address.find(':') + 1));
}

std::string Server::Get(const std::string& path) const {
  const int connection = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const sockaddr_in to = {.sin_family = AF_INET,
                          .sin_port = htons(metrics_port_),
                          .sin_addr = {htonl(INADDR_LOOPBACK)}};
  const std::string request = "GET " + path + " HTTP/1.0\r\n\r\n";
  ABSL_PCHECK(connection >= 0 &&
              connect(connection, reinterpret_cast<const sockaddr*>(&to), sizeof(to)) == 0 &&
              write(connection, request.data(), request.size()) > 0);
  std::string response;
  std::array<char, 4096> buffer = {};
  for (ssize_t count = 0; (count = read(connection, buffer.data(), buffer.size())) > 0;) {
    response.append(buffer.data(), count);
  }
  close(connection);
  return response;
}

bool IsGpuRequired() {
  const char* value = secure_getenv("DEMILOG_REQUIRE_GPU");
  return value != nullptr && std::string_view(value) == "1";
}

}  // namespace demilog::testing
