#include "demilog/server/store/sqlite_store.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "demilog/server/store/checkpointer.h"
#include "demilog/server/store/record_format.h"
#include "demilog/server/store/sqlite.h"
#include "demilog/server/store/sqlite_schema.h"

namespace demilog::server {
namespace {

using sqlite::Database;

constexpr uint64_t kRowsOfBulkWrite = 256;

std::string SelectCollections(std::string_view where) {
  return absl::StrCat("SELECT ", kCollectionColumns, " FROM collections WHERE removed IS NULL AND ",
                      where);
}

std::string SelectSketches(std::string_view where) {
  return absl::StrCat("SELECT ", kSketchColumns, " FROM sketches WHERE ", where);
}

absl::StatusOr<Head> ReadHead(Database& database) {
  absl::StatusOr<Head> head = absl::DataLossError("the store is damaged: it has no head");
  ABSL_RETURN_IF_ERROR(database.ForEachRow(absl::StrCat("SELECT ", kHeadColumns, " FROM head"), {},
                                           [&](const Row& row) {
                                             head = ToHead(row);
                                             return absl::OkStatus();
                                           }));
  return head;
}

class SqliteTransaction final : public Transaction {
 public:
  SqliteTransaction(Database& database, const Head& head) : database_(database), head_(head) {}

  Head& head() override { return head_; }

  absl::StatusOr<std::optional<CollectionRecord>> FindCollection(std::string_view name) override {
    std::optional<CollectionRecord> found;
    ABSL_RETURN_IF_ERROR(database_.ForEachRow(SelectCollections("name = ?"), {name},
                                              [&](const Row& row) -> absl::Status {
                                                ABSL_ASSIGN_OR_RETURN(found, ToCollection(row));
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
    ABSL_RETURN_IF_ERROR(
        database_.ForEachRow(SelectSketches("collection_id = ? AND name = ? AND removed IS NULL"),
                             {collection_id, name}, [&](const Row& row) {
                               found = ToSketch(row);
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
        return LostPlace(*since);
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
    Feed feed(follower);
    ABSL_RETURN_IF_ERROR(
        database_.ForEachRow("SELECT id FROM collections WHERE removed > ?", {since.revision},
                             [&](const Row& row) { return feed.RemovedCollection(row); }));
    ABSL_RETURN_IF_ERROR(
        database_.ForEachRow(SelectCollections("id > ?"), {since.last_collection_id},
                             [&](const Row& row) { return feed.AddedCollection(row); }));
    ABSL_RETURN_IF_ERROR(database_.ForEachRow(
        absl::StrCat(
            "SELECT ", kRemovalColumns,
            " FROM sketches INDEXED BY removed_sketches WHERE removed > ? AND ordinal <= ?"),
        {since.revision, since.last_ordinal},
        [&](const Row& row) { return feed.RemovedSketch(row); }));
    // The + keeps SQLite from using an index on the column, and so from having to sort.
    ABSL_RETURN_IF_ERROR(database_.ForEachRow(
        SelectSketches("ordinal > ? AND (+removed IS NULL OR +removed > ?) AND +collection_id IN "
                       "(SELECT id FROM collections WHERE removed IS NULL) ORDER BY ordinal"),
        {since.last_ordinal, since.revision},
        [&](const Row& row) { return feed.AddedSketch(row); }));
    return feed.Flush();
  }

  std::unique_ptr<FileLock> lock_;  // Closed last: closing a descriptor drops SQLite's locks.
  Database database_;
  Checkpointer checkpointer_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> OpenSqliteStore(const std::string& path) {
  ABSL_ASSIGN_OR_RETURN(std::unique_ptr<FileLock> lock, FileLock::Take(path));
  ABSL_ASSIGN_OR_RETURN(Database database, Database::Open(path));
  ABSL_RETURN_IF_ERROR(PrepareSchema(database));
  ABSL_ASSIGN_OR_RETURN(Database second, Database::Open(path));
  ABSL_RETURN_IF_ERROR(second.Run("PRAGMA synchronous = FULL"));
  return std::make_unique<SqliteStore>(std::move(lock), std::move(database), std::move(second));
}

}  // namespace demilog::server
