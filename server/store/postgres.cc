#include "demilog/server/store/postgres.h"

#include <libpq-fe.h>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace demilog::server::postgres {
namespace {

constexpr int kBinary = 1;
constexpr std::string_view kCopyHeader = {"PGCOPY\n\377\r\n\0\0\0\0\0\0\0\0\0", 19};
constexpr std::string_view kCopyTrailer = "\377\377";

uint64_t ReadBigEndian(std::string_view bytes) {
  uint64_t value = 0;
  for (const char byte : bytes) value = value << 8 | static_cast<uint8_t>(byte);
  return value;
}

// Views fields in PostgreSQL's binary format.
class BinaryRow final : public Row {
 public:
  bool IsNull(int column) const override { return !fields_.at(column).has_value(); }
  int64_t Integer(int column) const override {
    return static_cast<int64_t>(ReadBigEndian(Bytes(column)));
  }
  std::string_view Bytes(int column) const override { return fields_.at(column).value_or(""); }

  void Take(const PGresult* result, int row) {
    fields_.assign(PQnfields(result), std::nullopt);
    for (int i = 0; i < PQnfields(result); ++i) {
      if (PQgetisnull(result, row, i) != 0) continue;
      fields_[i].emplace(PQgetvalue(result, row, i), PQgetlength(result, row, i));
    }
  }

  // Says whether this is one whole row of a COPY.
  bool Take(std::string_view message) {
    bool is_whole = true;
    const auto next = [&](size_t size) {
      is_whole &= size <= message.size();
      const std::string_view bytes = message.substr(0, size);
      message.remove_prefix(bytes.size());
      return bytes;
    };
    fields_.assign(ReadBigEndian(next(2)), std::nullopt);
    for (std::optional<std::string_view>& field : fields_) {
      if (const uint64_t size = ReadBigEndian(next(4)); size != UINT32_MAX) field = next(size);
    }
    return is_whole && message.empty();
  }

 private:
  std::vector<std::optional<std::string_view>> fields_;
};

}  // namespace

Value::Value(const std::vector<uint64_t>& array)
    : bytes(absl::StrCat("{", absl::StrJoin(array, ","), "}")) {}

void CopyData::Add(uint64_t integer) {
  AppendBigEndian(sizeof(integer), 4);
  AppendBigEndian(integer, sizeof(integer));
}

void CopyData::Add(std::string_view bytes) {
  AppendBigEndian(bytes.size(), 4);
  rows_ += bytes;
}

void CopyData::AppendBigEndian(uint64_t value, size_t bytes) {
  while (bytes-- > 0) rows_ += static_cast<char>(value >> 8 * bytes);
}

void Database::Close::operator()(pg_conn* connection) const { PQfinish(connection); }
void Database::Close::operator()(pg_result* result) const { PQclear(result); }

absl::StatusOr<Database> Database::For(std::string url) {
  // libpq would take part of such a password for the host or port, and quote it in its errors.
  const std::string_view rest = std::string_view(url).substr(url.find("://") + 3);
  const size_t at = rest.rfind('@');
  const bool is_ambiguous = at != std::string_view::npos && rest.find_first_of("@/?") < at;
  PQconninfoOption* options = is_ambiguous ? nullptr : PQconninfoParse(url.c_str(), nullptr);
  if (options == nullptr) {
    return absl::InvalidArgumentError(
        "the store's URL is malformed; percent-encode any of @ / ? % in its password");
  }
  PQconninfoFree(options);
  Database database;
  database.url_ = std::move(url);
  return database;
}

bool Database::is_connected() const { return PQstatus(connection_.get()) == CONNECTION_OK; }

absl::Status Database::Connect() {
  // The URL overrides what comes before it. Without these, a lost peer is noticed after hours.
  const std::array<const char*, 8> keys = {
      "connect_timeout",           "tcp_user_timeout", "keepalives_idle", "keepalives_interval",
      "fallback_application_name", "dbname",           "client_encoding", nullptr};
  const std::array<const char*, 8> values = {"3",        "10000",      "5",    "2",
                                             "demilogd", url_.c_str(), "UTF8", nullptr};
  connection_.reset(PQconnectdbParams(keys.data(), values.data(), /*expand_dbname=*/1));
  if (!is_connected()) return Failure();
  PQsetNoticeProcessor(connection_.get(), [](void* /*unused*/, const char* /*notice*/) {}, nullptr);
  return absl::OkStatus();
}

absl::Status Database::RunScript(const std::string& sql) {
  return Check(PQexec(connection_.get(), sql.c_str())).status();
}

absl::StatusOr<uint64_t> Database::Run(const std::string& sql,
                                       std::initializer_list<Value> values) {
  ABSL_ASSIGN_OR_RETURN(const Result result, Execute(sql, values));
  uint64_t rows = 0;
  return absl::SimpleAtoi(PQcmdTuples(result.get()), &rows) ? rows : 0;
}

absl::Status Database::ForEachRow(const std::string& sql, std::initializer_list<Value> values,
                                  Visit visit) {
  ABSL_ASSIGN_OR_RETURN(const Result result, Execute(sql, values));
  BinaryRow row;
  for (int i = 0; i < PQntuples(result.get()); ++i) {
    row.Take(result.get(), i);
    ABSL_RETURN_IF_ERROR(visit(row));
  }
  return absl::OkStatus();
}

absl::Status Database::CopyOut(const std::string& query, Visit visit) {
  ABSL_RETURN_IF_ERROR(RunScript(absl::StrCat("COPY (", query, ") TO STDOUT (FORMAT binary)")));
  BinaryRow row;
  char* buffer = nullptr;
  // Each message is one row, the first after the header.
  for (int size = 0; (size = PQgetCopyData(connection_.get(), &buffer, /*async=*/0)) > 0;) {
    const absl::Cleanup release = [buffer] { PQfreemem(buffer); };
    const std::string_view message =
        absl::StripPrefix({buffer, static_cast<size_t>(size)}, kCopyHeader);
    if (message.empty() || message == kCopyTrailer) continue;
    absl::Status status =
        row.Take(message) ? visit(row) : absl::DataLossError("PostgreSQL sent a malformed row");
    if (status.ok()) continue;
    Disconnect();  // Sooner than reading the rest.
    return status;
  }
  return FinishCopy();
}

absl::Status Database::CopyIn(const std::string& table_and_columns, const CopyData& data) {
  ABSL_RETURN_IF_ERROR(
      RunScript(absl::StrCat("COPY ", table_and_columns, " FROM STDIN (FORMAT binary)")));
  for (const std::string_view part : {kCopyHeader, std::string_view(data.rows()), kCopyTrailer}) {
    for (const std::string_view piece : absl::StrSplit(part, absl::ByLength(1 << 20))) {
      PQputCopyData(connection_.get(), piece.data(), static_cast<int>(piece.size()));
    }
  }
  PQputCopyEnd(connection_.get(), nullptr);  // Any failure shows in the result.
  return FinishCopy();
}

absl::Status Database::InTransaction(const std::string& begin,
                                     absl::FunctionRef<absl::Status()> body) {
  absl::Status status = RunScript(begin);
  if (status.ok()) status = body();
  if (status.ok()) return RunScript("COMMIT");
  if (!RunScript("ROLLBACK").ok()) Disconnect();
  return status;
}

absl::StatusOr<Database::Result> Database::Execute(const std::string& sql,
                                                   std::initializer_list<Value> values) {
  std::vector<const char*> data;
  std::vector<int> sizes;
  std::vector<int> formats;
  for (const Value& value : values) {
    data.push_back(value.bytes.c_str());
    sizes.push_back(static_cast<int>(value.bytes.size()));
    formats.push_back(value.is_binary ? kBinary : 0);
  }
  return Check(PQexecParams(connection_.get(), sql.c_str(), static_cast<int>(data.size()), nullptr,
                            data.data(), sizes.data(), formats.data(), kBinary));
}

absl::StatusOr<Database::Result> Database::Check(pg_result* result) const {
  Result owned(result);
  const ExecStatusType status = PQresultStatus(result);
  if (status != PGRES_FATAL_ERROR && status != PGRES_BAD_RESPONSE) return owned;
  const char* state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
  return Failure(state != nullptr ? state : "");
}

absl::Status Database::FinishCopy() {
  absl::Status status = Check(PQgetResult(connection_.get())).status();
  if (!is_connected() || Result(PQgetResult(connection_.get())) != nullptr) {
    status.Update(Failure());
    Disconnect();
  }
  return status;
}

// Nearly every failure can pass: during a restore, even the tables are missing.
absl::Status Database::Failure(std::string_view state) const {
  constexpr std::string_view kDiskFull = "53100";
  const std::string_view message = PQerrorMessage(connection_.get());
  return {
      state == kDiskFull ? absl::StatusCode::kResourceExhausted : absl::StatusCode::kUnavailable,
      absl::StrCat("PostgreSQL failed: ", message.substr(0, message.find('\n')))};
}

}  // namespace demilog::server::postgres
