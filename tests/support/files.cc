#include "tests/support/files.h"

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "absl/log/absl_check.h"

namespace demilog::testing {

namespace fs = std::filesystem;

fs::path ProgramFolder() { return fs::read_symlink("/proc/self/exe").parent_path(); }

std::string ExampleFile(std::string_view name) {
  return ProgramFolder().parent_path() / "share/demilog/examples" / name;
}

std::string DataFile(std::string_view name) {
  return ProgramFolder().parent_path() / "share/demilog/test-data" / name;
}

std::string ReadFile(const std::string& path) {
  std::ostringstream contents;
  contents << std::ifstream(path, std::ios::binary).rdbuf();
  return contents.str();
}

TemporaryFolder::TemporaryFolder() {
  std::string pattern = fs::temp_directory_path() / "demilog-test-XXXXXX";
  ABSL_PCHECK(mkdtemp(pattern.data()) != nullptr);
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string TemporaryFolder::Write(std::string_view name, std::string_view contents) const {
  fs::create_directories((path_ / name).parent_path());
  ABSL_CHECK(std::ofstream(path_ / name, std::ios::binary) << contents << std::flush);
  return Path(name);
}

}  // namespace demilog::testing
