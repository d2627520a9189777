#include <algorithm>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "demilog/cli/commands.h"
#include "demilog/cli/requests.h"
#include "demilog/cli/table.h"
#include "demilog/core/util/text.h"
#include "nlohmann/json.hpp"

namespace demilog::cli {
namespace {

std::vector<std::string> Distinct(std::vector<std::string> names) {
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  return names;
}

absl::Status ListCollections(const client::Client& client, const Options& options) {
  if (!options.table.show.empty()) return absl::InvalidArgumentError("--show needs a collection");
  const std::vector<Column> columns = {
      {"name"},       Number("sketches"),    {"scheme"},
      Number("k"),    Number("buckets"),     Number("exponent"),
      Number("seed"), Number("min_matches"), {.name = "blacklist", .shown = Column::Shown::kNever}};
  return Table::Print(columns, options.table, [&](Table& table) {
    return client.ListCollections([&](const v1::ListCollectionsResponse& page) -> absl::Status {
      for (const v1::Collection& collection : page.collections()) {
        ABSL_ASSIGN_OR_RETURN(const Parameters p, FromProto(collection.parameters()));
        ABSL_RETURN_IF_ERROR(
            table.AddRow({collection.name(), absl::StrCat(collection.sketch_count()),
                          std::string(SchemeName(p.scheme)), absl::StrCat(p.k),
                          absl::StrCat(p.buckets), absl::StrCat(p.exponent), absl::StrCat(p.seed),
                          absl::StrCat(collection.default_min_matches()),
                          p.blacklist_digest.empty() ? "NA" : p.blacklist_digest}));
      }
      return absl::OkStatus();
    });
  });
}

}  // namespace

absl::Status List(const Options& options) {
  const client::Client client(options.connection);
  if (options.collection.empty()) return ListCollections(client, options);
  ABSL_ASSIGN_OR_RETURN(const RemoteCollection collection, Describe(client, options));
  const std::vector<std::string>& show = options.table.show;
  std::vector<Column> columns = {{"name"},
                                 Number("ordinal"),
                                 Number("size"),
                                 {"labels", Column::Type::kJson,
                                  show.empty() ? Column::Shown::kAlways : Column::Shown::kNever}};
  AddLabelColumns(show, "", columns);
  return Table::Print(columns, options.table, [&](Table& table) {
    return ForEachSketch(client, options, collection.revision, Detail::kLabels,
                         [&](const v1::StoredSketch& sketch) {
                           const v1::SketchInfo& info = sketch.info();
                           const Labels labels = FromProto(info.labels());
                           Cells row = {info.name(), absl::StrCat(info.ordinal()),
                                        FormatSize(info.size()), nlohmann::json(labels).dump()};
                           std::ranges::move(LabelCells(show, labels), std::back_inserter(row));
                           return table.AddRow(std::move(row));
                         });
  });
}

absl::Status Remove(const Options& options) {
  v1::DeleteSketchesRequest request;
  request.set_collection(options.collection);
  const std::vector<std::string> names = Distinct(options.names);
  for (const std::string& name : names) request.add_deletions()->set_name(name);
  ABSL_ASSIGN_OR_RETURN(const auto response,
                        client::Client(options.connection).DeleteSketches(request));
  for (int i = 0; i < response.results_size(); ++i) {
    if (!response.results(i).changed()) {
      Tell(absl::StrCat(CollectionTitle(options), " had no sketch named ", Quote(names.at(i))));
    }
  }
  const size_t removed = std::ranges::count_if(response.results(), &v1::WriteResult::changed);
  Tell(absl::StrCat("Removed ", CountSketches(removed)));
  return absl::OkStatus();
}

absl::Status Label(const Options& options) {
  ABSL_ASSIGN_OR_RETURN(const Labels labels, ParseLabels(options.labels));
  if (labels.empty() && options.unset_labels.empty()) {
    return absl::InvalidArgumentError("pass --label KEY=VALUE or --unset KEY");
  }
  v1::UpdateLabelsRequest request;
  request.set_collection(options.collection);
  for (const std::string& name : Distinct(options.names)) {
    v1::LabelUpdate& update = *request.add_updates();
    update.set_name(name);
    update.mutable_set()->insert(labels.begin(), labels.end());
    update.mutable_remove()->Assign(options.unset_labels.begin(), options.unset_labels.end());
  }
  ABSL_ASSIGN_OR_RETURN(const auto response,
                        client::Client(options.connection).UpdateLabels(request));
  const size_t changed = std::ranges::count_if(response.results(), &v1::WriteResult::changed);
  Tell(absl::StrCat("Changed the labels of ", CountSketches(changed)));
  return absl::OkStatus();
}

absl::Status Merge(const Options& options) {
  const client::Client client(options.connection);
  ABSL_ASSIGN_OR_RETURN(const RemoteCollection collection, Describe(client, options));
  v1::MergeSketchesRequest request;
  request.set_collection(options.collection);
  request.set_name(options.name);
  for (const std::string& name : options.names) request.add_sources()->set_name(name);
  if (options.wants_inputs()) {
    ABSL_ASSIGN_OR_RETURN(const std::unique_ptr<Inputs> inputs, InputsFor(collection, options));
    Registers merged(collection.parameters.buckets);
    for (std::vector<InputSketch> batch; !(batch = inputs->NextBatch(1)).empty();) {
      MergeInto(merged, batch.front().registers);
    }
    ABSL_RETURN_IF_ERROR(inputs->Finish());
    ToProto(collection.parameters, merged, request.add_sources()->mutable_sketch());
  }
  ABSL_ASSIGN_OR_RETURN(const auto response, client.MergeSketches(request));
  Tell(response.result().changed() ? absl::StrCat("Merged into ", Quote(options.name))
                                   : absl::StrCat(Quote(options.name), " had all of that already"));
  return absl::OkStatus();
}

absl::Status Drop(const Options& options) {
  v1::DropCollectionRequest request;
  request.set_collection(options.collection);
  ABSL_ASSIGN_OR_RETURN(const auto response,
                        client::Client(options.connection).DropCollection(request));
  if (!response.dropped()) return absl::NotFoundError("there is no " + CollectionTitle(options));
  Tell("Dropped " + CollectionTitle(options));
  return absl::OkStatus();
}

absl::Status ShowStatus(const Options& options) {
  ABSL_ASSIGN_OR_RETURN(const v1::GetStatusResponse status,
                        client::Client(options.connection).GetStatus());
  const std::vector<Column> columns = {{"ready"},
                                       {"version"},
                                       {"device"},
                                       {"description"},
                                       Number("memory_bytes"),
                                       Number("revision"),
                                       Number("collections"),
                                       Number("sketches"),
                                       Number("memory_limit_bytes")};
  ABSL_RETURN_IF_ERROR(Table::Print(columns, options.table, [&](Table& table) {
    return table.AddRow({status.ready() ? "yes" : "no", status.version(), status.device(),
                         status.device_description(), absl::StrCat(status.device_memory_bytes()),
                         absl::StrCat(status.revision()), absl::StrCat(status.collection_count()),
                         absl::StrCat(status.sketch_count()),
                         absl::StrCat(status.device_memory_limit_bytes())});
  }));
  if (status.ready()) return absl::OkStatus();
  return absl::UnavailableError(status.device() == "gateway"
                                    ? "a shard is missing or not ready"
                                    : "the server is loading its store or shutting down");
}

}  // namespace demilog::cli
