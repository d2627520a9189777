// Writes, codes and watches the collection "c".
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "tests/e2e/api_fixture.h"

namespace demilog::testing {

using NamedRegisters = std::vector<std::pair<std::string, Registers>>;
using CodesByName = std::map<std::string, std::string>;

template <class Request>
Request RequestOfC() {
  Request request;
  request.set_collection("c");
  return request;
}

// It replaces what is there.
inline absl::StatusOr<v1::PutSketchesResponse> PutNamed(const client::Client& client,
                                                        const NamedRegisters& sketches,
                                                        const Labels& labels = {}) {
  auto request = RequestOfC<v1::PutSketchesRequest>();
  request.set_replace(true);
  for (const auto& [name, registers] : sketches) {
    v1::NewSketch& item = *request.add_sketches();
    item.set_name(name);
    item.mutable_sketch()->set_registers(AsBytes(registers));
    item.mutable_labels()->insert(labels.begin(), labels.end());
  }
  return client.PutSketches(request);
}

inline absl::Status SetLabel(const client::Client& client, const std::string& name,
                             const std::string& key, const std::string& value) {
  auto request = RequestOfC<v1::UpdateLabelsRequest>();
  v1::LabelUpdate& update = *request.add_updates();
  update.set_name(name);
  (*update.mutable_set())[key] = value;
  return client.UpdateLabels(request).status();
}

inline absl::Status RemoveNamed(const client::Client& client, const std::string& name) {
  auto request = RequestOfC<v1::DeleteSketchesRequest>();
  request.add_deletions()->set_name(name);
  return client.DeleteSketches(request).status();
}

// The codes that this call gave, while nothing was replaced.
inline absl::StatusOr<CodesByName> RunCode(
    const client::Client& client, const v1::CodeRequest& request = RequestOfC<v1::CodeRequest>()) {
  const absl::StatusOr<v1::CodeResponse> whole = Whole(client, &client::Client::Code, request);
  if (!whole.ok()) return whole.status();
  CodesByName codes;
  for (const v1::CodeRow& row : whole->rows())
    EXPECT_TRUE(codes.emplace(row.name(), row.code()).second);
  return codes;
}

// With their labels. On a replica, with every write that the fleet has acknowledged.
inline std::vector<v1::StoredSketch> ListLatest(const client::Client& client) {
  auto request = RequestOfC<v1::ListSketchesRequest>();
  request.set_include_labels(true);
  request.mutable_read_at()->set_min_revision(
      Must(client.DescribeCollection(RequestOfC<v1::DescribeCollectionRequest>())).revision());
  return ListAll(client, request);
}

inline CodesByName StoredCodes(const client::Client& client, const std::string& label = "code") {
  CodesByName codes;
  for (const v1::StoredSketch& sketch : ListLatest(client)) {
    if (sketch.info().labels().contains(label))
      codes[sketch.info().name()] = sketch.info().labels().at(label);
  }
  return codes;
}

// Reads up to `most` rows of what has arrived so far, and moves the request's cursor past them.
inline absl::StatusOr<std::vector<v1::WatchRow>> CatchUp(const client::Client& client,
                                                         v1::WatchRequest& request,
                                                         size_t most = SIZE_MAX) {
  request.set_stop_at_latest(true);
  std::vector<v1::WatchRow> rows;
  absl::Status status = client.Watch(request, [&](const v1::WatchResponse& response) {
    for (const v1::WatchRow& row : response.rows()) {
      if (rows.size() == most) return absl::CancelledError();
      request.set_after(rows.emplace_back(row).cursor());
    }
    if (!response.cursor().empty()) request.set_after(response.cursor());
    return absl::OkStatus();
  });
  if (!status.ok() && rows.size() < most) return status;
  return rows;
}

}  // namespace demilog::testing
