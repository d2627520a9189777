#include "tests/support/process.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <random>
#include <thread>
#include <utility>

#include "absl/log/absl_check.h"
#include "absl/strings/match.h"

namespace demilog::testing {
namespace {

std::vector<std::string> ServerArguments(const std::string& store, std::vector<std::string> more) {
  const auto by_default = [&](const char* flag, const std::string& value) {
    if (std::ranges::count(more, flag) == 0) more.insert(more.end(), {flag, value});
  };
  if (IsGpuRequired()) by_default("--device", "cuda");
  by_default("--store", store);
  by_default("--listen", "127.0.0.1:0");
  by_default("--metrics-listen", "127.0.0.1:0");
  return more;
}

sockaddr_in Loopback(int port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

// A port looks free until its server starts, and while it restarts. So test programs claim one with
// an abstract socket, which only one can bind, and which stays open until the program ends.
bool ClaimPort(int port) {
  sockaddr_un address = {.sun_family = AF_UNIX};
  const std::string name = "demilog-test-port-" + std::to_string(port);
  std::ranges::copy(name, &address.sun_path[1]);
  const int claim = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  ABSL_PCHECK(claim >= 0);
  if (bind(claim, reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0) return true;
  close(claim);
  return false;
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
  // A server's sanitizer report would otherwise go unseen.
  const std::string errors = ErrorsSoFar();
  ABSL_CHECK(!absl::StrContains(errors, "Sanitizer")) << errors;
}

bool Process::IsRunning() {
  has_ended_ = has_ended_ || waitpid(id_, &status_, WNOHANG) != 0;
  return !has_ended_;
}

double Process::ResidentBytes() const {
  const std::string status = ReadFile("/proc/" + std::to_string(id_) + "/status");
  const size_t at = status.find("VmRSS:");
  return at == std::string::npos ? 0 : 1024 * std::stod(status.substr(at + 6));
}

size_t Process::OpenDescriptors() const {
  return std::distance(std::filesystem::directory_iterator("/proc/" + std::to_string(id_) + "/fd"),
                       {});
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

Process PeakMeter::Start(const std::string& program, Arguments arguments) const {
  arguments.insert(arguments.begin(), {folder_.Path("peak"), ProgramFolder() / program});
  return {"measure-peak", std::move(arguments)};
}

Server::Server(const std::string& store, Arguments arguments, const std::string& program,
               Await await)
    : Process(program, ServerArguments(store, std::move(arguments))) {
  const std::string log = AwaitLog(await == Await::kReady ? "ready" : "listening");
  address_ = LoggedText(log, "address");
  const std::string metrics_address = LoggedText(log, "metrics_address");
  metrics_port_ = std::stoi(metrics_address.substr(metrics_address.find(':') + 1));
}

std::string Server::Get(const std::string& path) const {
  const int connection = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const sockaddr_in to = Loopback(metrics_port_);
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

double Server::Metric(const std::string& series) const {
  const std::string page = Get("/metrics");
  const size_t at = page.find("\n" + series + " ");
  return at == std::string::npos ? 0 : std::stod(page.substr(at + series.size() + 2));
}

std::string Server::AwaitLog(const std::string& message) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(5);
  std::string log;
  while (!absl::StrContains(log = ErrorsSoFar(), R"("message":")" + message + '"')) {
    ABSL_CHECK(IsRunning() && std::chrono::steady_clock::now() < deadline)
        << "demilogd did not become " << message << ": " << ErrorsSoFar();
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return log;
}

bool Eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return true;
}

int FreePort() {
  for (std::random_device random;;) {
    const int port = std::uniform_int_distribution(10'000, 30'000)(random);
    const sockaddr_in address = Loopback(port);
    const int trial = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const bool is_free =
        bind(trial, reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0;
    close(trial);
    if (is_free && ClaimPort(port)) return port;
  }
}

int NumberFromEnvironment(const char* name, int otherwise) {
  const char* value = secure_getenv(name);
  return value != nullptr && *value != '\0' ? std::stoi(value) : otherwise;
}

bool IsGpuRequired() { return NumberFromEnvironment("DEMILOG_REQUIRE_GPU", 0) == 1; }

}  // namespace demilog::testing
