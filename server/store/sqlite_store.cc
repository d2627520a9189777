#include "demilog/server/store/sqlite_store.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "demilog/core/util/text.h"
#include "demilog/server/store/checkpointer.h"
#include "demilog/server/store/record_format.h"
#include "demilog/server/store/sqlite.h"
#include "demilog/server/store/sqlite_schema.h"

namespace demilog::server {
namespace {

using sqlite::Blob;
using sqlite::Database;
using sqlite::Row;

constexpr size_t kBatchBytes = 16 << 20;

constexpr uint64_t kRowsOfBulkWrite = 256;

// Few enough that writes are held up only briefly.
constexpr int64_t kRowsPerPrune = 1024;

constexpr std::string_view kSelectCollections =
    "SELECT id, name, scheme, k, buckets, exponent, seed, blacklist, added FROM collections ";
constexpr std::string_view kSelectSketches =
    "SELECT ordinal, collection_id, name, labels, registers, checksum, added, removed FROM "
    "sketches ";

absl::StatusOr<CollectionRecord> ReadCollection(const Row& row) {
  ABSL_ASSIGN_OR_RETURN(const Scheme scheme, ParseScheme(row.Bytes(2)));
  ABSL_ASSIGN_OR_RETURN(Blacklist blacklist, Blacklist::FromBytes(row.Bytes(7)));
  Parameters parameters = {.scheme = scheme,
                           .k = static_cast<int>(row.Integer(3)),
                           .buckets = static_cast<uint32_t>(row.Integer(4)),
                           .exponent = static_cast<int>(row.Integer(5)),
                           .seed = row.Integer(6),
                           .blacklist_digest = blacklist.digest()};
  ABSL_RETURN_IF_ERROR(
      About(absl::StrCat("collection ", Quote(row.Bytes(1))), Validate(parameters)));
  return CollectionRecord{row.Unsigned(0), std::string(row.Bytes(1)), std::move(parameters),
                          std::move(blacklist), row.Unsigned(8)};
}

SketchRecord ReadSketch(const Row& row) {
  SketchRecord sketch = {.ordinal = row.Unsigned(0),
                         .collection_id = row.Unsigned(1),
                         .name = std::string(row.Bytes(2)),
                         .added = row.Unsigned(6),
                         .removed = row.IsNull(7) ? kNever : row.Unsigned(7)};
  const std::string_view registers = row.Bytes(4);
  std::optional<Labels> labels = DecodeLabels(row.Bytes(3));
  if (labels.has_value() && Checksum(sketch.name, row.Bytes(3), registers) == row.Unsigned(5)) {
    sketch.labels = *std::move(labels);
    sketch.registers.resize(registers.size() / sizeof(uint16_t));
    std::memcpy(sketch.registers.data(), registers.data(), AsBytes(sketch.registers).size());
  }
  return sketch;
}

absl::StatusOr<Head> ReadHead(Database& database) {
  std::optional<Head> head;
  ABSL_RETURN_IF_ERROR(database.ForEachRow(
      "SELECT epoch, revision, pruned_revision, last_ordinal, last_collection_id FROM head", {},
      [&](const Row& row) {
        head = {row.Unsigned(0), row.Unsigned(1), row.Unsigned(2), row.Unsigned(3),
                row.Unsigned(4)};
        return absl::OkStatus();
      }));
  if (!head.has_value()) return absl::DataLossError("the store is damaged: it has no head");
  return *head;
}

class SqliteTransaction final : public Transaction {
 public:
  SqliteTransaction(Database& database, const Head& head) : database_(database), head_(head) {}

  Head& head() override { return head_; }

  absl::StatusOr<std::optional<CollectionRecord>> FindCollection(std::string_view name) override {
    std::optional<CollectionRecord> found;
    ABSL_RETURN_IF_ERROR(
        database_.ForEachRow(absl::StrCat(kSelectCollections, "WHERE name = ? AND removed IS NULL"),
                             {name}, [&](const Row& row) -> absl::Status {
                               ABSL_ASSIGN_OR_RETURN(found, ReadCollection(row));
                               return absl::OkStatus();
                             }));
    return found;
  }

  absl::StatusOr<bool> HasCollection(uint64_t id) override {
    ABSL_ASSIGN_OR_RETURN(
        const int64_t count,
        database_.QueryInteger("SELECT 1 FROM collections WHERE id = ? AND removed IS NULL", {id}));
    return count != 0;
  }

  absl::StatusOr<std::optional<SketchRecord>> FindSketch(uint64_t collection_id,
                                                         std::string_view name) override {
    std::optional<SketchRecord> found;
    ABSL_RETURN_IF_ERROR(database_.ForEachRow(
        absl::StrCat(kSelectSketches, "WHERE collection_id = ? AND name = ? AND removed IS NULL"),
        {collection_id, name}, [&](const Row& row) {
          found = ReadSketch(row);
          return absl::OkStatus();
        }));
    return found;
  }

  absl::Status AddCollection(const CollectionRecord& collection) override {
    const Parameters& p = collection.parameters;
    return database_.Run("INSERT INTO collections VALUES (?, ?, NULL, ?, ?, ?, ?, ?, ?, ?)",
                         {collection.id, collection.added, collection.name, SchemeName(p.scheme),
                          p.k, p.buckets, p.exponent, p.seed, Blob{collection.blacklist.bytes()}});
  }

  // Its sketches are left for Prune, so that dropping a million takes no time.
  absl::Status RemoveCollection(uint64_t id, Revision revision) override {
    return database_.Run("UPDATE collections SET removed = ? WHERE id = ?", {revision, id});
  }

  absl::Status AddSketch(const SketchRecord& sketch) override {
    const std::string labels = EncodeLabels(sketch.labels);
    const std::string_view registers = AsBytes(sketch.registers);
    return database_.Run("INSERT INTO sketches VALUES (?, ?, ?, NULL, ?, ?, ?, ?)",
                         {sketch.ordinal, sketch.collection_id, sketch.added, sketch.name, labels,
                          Checksum(sketch.name, labels, registers), Blob{registers}});
  }

  absl::Status RemoveSketch(uint64_t ordinal, Revision revision) override {
    return database_.Run("UPDATE sketches SET removed = ? WHERE ordinal = ?", {revision, ordinal});
  }

 private:
  Database& database_;
  Head head_;
};

// Keeps other servers out. It is apart from SQLite's own locks, so a backup can still read.
class FileLock {
 public:
  explicit FileLock(int descriptor) : descriptor_(descriptor) {}
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock() { close(descriptor_); }

  static absl::StatusOr<std::unique_ptr<FileLock>> Take(const std::string& path) {
    const int descriptor = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0644);
    if (descriptor < 0) return absl::ErrnoToStatus(errno, "cannot open the store");
    auto lock = std::make_unique<FileLock>(descriptor);
    if (flock(descriptor, LOCK_EX | LOCK_NB) == 0) return lock;
    return errno == EWOULDBLOCK
               ? absl::FailedPreconditionError("another demilogd has this store open")
               : absl::ErrnoToStatus(errno, "cannot lock the store");
  }

 private:
  int descriptor_;
};

class SqliteStore final : public Store {
 public:
  SqliteStore(std::unique_ptr<FileLock> lock, Database database, Database second)
      : lock_(std::move(lock)), database_(std::move(database)), checkpointer_(std::move(second)) {}

  absl::Status Write(absl::FunctionRef<absl::Status(Transaction&)> body) override {
    bool is_bulk = false;
    absl::Status status = database_.InTransaction("BEGIN IMMEDIATE", [&]() -> absl::Status {
      ABSL_ASSIGN_OR_RETURN(const Head before, ReadHead(database_));
      SqliteTransaction transaction(database_, before);
      ABSL_RETURN_IF_ERROR(body(transaction));
      const Head& after = transaction.head();
      is_bulk = after.last_ordinal - before.last_ordinal >= kRowsOfBulkWrite;
      if (after.revision == before.revision) return absl::OkStatus();
      return database_.Run("UPDATE head SET revision = ?, last_ordinal = ?, last_collection_id = ?",
                           {after.revision, after.last_ordinal, after.last_collection_id});
    });
    if (is_bulk) checkpointer_.Wake();
    return status;
  }

  absl::StatusOr<Head> Follow(const std::optional<Head>& since, Follower& follower) override {
    Head head;
    ABSL_RETURN_IF_ERROR(database_.InTransaction("BEGIN", [&]() -> absl::Status {
      ABSL_ASSIGN_OR_RETURN(head, ReadHead(database_));
      if (!since.has_value()) return Send({.revision = head.revision}, follower);
      if (since->epoch != head.epoch || since->revision > head.revision ||
          since->revision < head.pruned_revision) {
        return absl::AbortedError(
            absl::StrCat("the store no longer continues from revision ", since->revision));
      }
      return Send(*since, follower);
    }));
    return head;
  }

  absl::StatusOr<bool> Prune(Revision revision) override {
    int64_t erased = 0;
    ABSL_RETURN_IF_ERROR(database_.InTransaction("BEGIN IMMEDIATE", [&]() -> absl::Status {
      // A collection goes last, once none of its sketches is left.
      for (const std::string_view sql :
           {"DELETE FROM sketches WHERE ordinal IN "
            "(SELECT ordinal FROM sketches WHERE removed <= ?1 LIMIT ?2)",
            "DELETE FROM sketches WHERE ordinal IN "
            "(SELECT ordinal FROM sketches WHERE removed IS NULL AND collection_id IN "
            "(SELECT id FROM collections WHERE removed <= ?1) LIMIT ?2)",
            "DELETE FROM collections WHERE id IN "
            "(SELECT id FROM collections WHERE removed <= ?1 LIMIT ?2)"}) {
        ABSL_RETURN_IF_ERROR(database_.Run(sql, {revision, kRowsPerPrune}));
        erased = database_.changes();
        if (erased > 0) {
          return database_.Run("UPDATE head SET pruned_revision = max(pruned_revision, ?)",
                               {revision});
        }
      }
      return absl::OkStatus();
    }));
    return erased > 0;
  }

 private:
  // Commits go one at a time, so what was added after a head has higher ids than it.
  absl::Status Send(const Head& since, Follower& follower) {
    ABSL_RETURN_IF_ERROR(database_.ForEachRow("SELECT id FROM collections WHERE removed > ?",
                                              {since.revision}, [&](const Row& row) {
                                                follower.OnCollectionRemoved(row.Unsigned(0));
                                                return absl::OkStatus();
                                              }));
    ABSL_RETURN_IF_ERROR(
        database_.ForEachRow(absl::StrCat(kSelectCollections, "WHERE id > ? AND removed IS NULL"),
                             {since.last_collection_id}, [&](const Row& row) -> absl::Status {
                               ABSL_ASSIGN_OR_RETURN(CollectionRecord added, ReadCollection(row));
                               follower.OnCollectionAdded(std::move(added));
                               return absl::OkStatus();
                             }));
    ABSL_RETURN_IF_ERROR(SendRemovedSketches(since, follower));
    return SendAddedSketches(since, follower);
  }

  absl::Status SendRemovedSketches(const Head& since, Follower& follower) {
    std::vector<SketchRemoval> removals;
    ABSL_RETURN_IF_ERROR(database_.ForEachRow(
        "SELECT collection_id, ordinal, removed FROM sketches INDEXED BY removed_sketches "
        "WHERE removed > ? AND ordinal <= ?",
        {since.revision, since.last_ordinal}, [&](const Row& row) {
          removals.push_back({row.Unsigned(0), row.Unsigned(1), row.Unsigned(2)});
          return absl::OkStatus();
        }));
    return follower.OnSketchesRemoved(removals);
  }

  absl::Status SendAddedSketches(const Head& since, Follower& follower) {
    std::vector<SketchRecord> batch;
    size_t bytes = 0;
    // The + keeps SQLite from using an index on the column, and so from having to sort.
    ABSL_RETURN_IF_ERROR(database_.ForEachRow(
        absl::StrCat(
            kSelectSketches,
            "WHERE ordinal > ? AND (+removed IS NULL OR +removed > ?) AND +collection_id IN "
            "(SELECT id FROM collections WHERE removed IS NULL) ORDER BY ordinal"),
        {since.last_ordinal, since.revision}, [&](const Row& row) {
          bytes += AsBytes(batch.emplace_back(ReadSketch(row)).registers).size();
          if (bytes < kBatchBytes) return absl::OkStatus();
          bytes = 0;
          return follower.OnSketchesAdded(std::exchange(batch, {}));
        }));
    return follower.OnSketchesAdded(batch);
  }

  std::unique_ptr<FileLock> lock_;  // Closed last: closing a descriptor drops SQLite's locks.
  Database database_;
  Checkpointer checkpointer_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> OpenSqliteStore(const std::string& path) {
  ABSL_ASSIGN_OR_RETURN(std::unique_ptr<FileLock> lock, FileLock::Take(path));
  // With a folder before it, a name such as ":memory:" is only a name.
  const std::string file = std::filesystem::path(".") / path;
  ABSL_ASSIGN_OR_RETURN(Database database, Database::Open(file));
  ABSL_RETURN_IF_ERROR(PrepareSchema(database));
  ABSL_ASSIGN_OR_RETURN(Database second, Database::Open(file));
  ABSL_RETURN_IF_ERROR(second.Run("PRAGMA synchronous = FULL"));
  return std::make_unique<SqliteStore>(std::move(lock), std::move(database), std::move(second));
}

}  // namespace demilog::server
