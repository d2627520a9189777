#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace demilog::testing {

// The folder of the running program, which also holds demilog and demilogd.
std::filesystem::path ProgramFolder();

// A file under examples/ or tests/data/, wherever the programs are installed.
std::string ExampleFile(std::string_view name);
std::string DataFile(std::string_view name);

std::string ReadFile(const std::string& path);

// A new folder in TMPDIR, removed with all that is in it.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  std::string Path(std::string_view name) const { return path_ / name; }

  // Returns the file's path.
  std::string Write(std::string_view name, std::string_view contents) const;

 private:
  std::filesystem::path path_;
};

}  // namespace demilog::testing
