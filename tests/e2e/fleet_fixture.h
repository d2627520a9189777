#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "google/protobuf/util/message_differencer.h"
#include "tests/e2e/api_fixture.h"
#include "tests/support/services.h"

namespace demilog::testing {

MATCHER_P(EqualsProto, expected, "") {
  std::string differences;
  google::protobuf::util::MessageDifferencer differencer;
  differencer.ReportDifferencesToString(&differences);
  const bool is_equal = differencer.Compare(expected, arg);
  *result_listener << differences.substr(0, 2000);
  return is_equal;
}

// A real PostgreSQL, and the servers that a test adds.
class FleetTest : public ApiTest {
 protected:
  struct Member {
    Arguments arguments;  // To start it again on the same ports.
    std::unique_ptr<Server> server;
  };

  void SetUp() override {
    DEMILOG_NEED_SERVICES();
    postgres_ = std::make_unique<Postgres>();
    store_ = postgres_->url();
  }

  const Server& Add(Arguments arguments = {}) {
    for (const char* flag : {"--listen", "--metrics-listen"}) {
      arguments.insert(arguments.end(), {flag, absl::StrCat("127.0.0.1:", FreePort())});
    }
    auto server = std::make_unique<Server>(store_, arguments);
    return *members_.emplace_back(std::move(arguments), std::move(server)).server;
  }

  const Server& AddShardsAndGateway(int shards, Arguments of_gateway = {},
                                    Arguments of_shards = {}) {
    std::vector<std::string> addresses(shards);
    of_shards.insert(of_shards.end(), {"--shard", ""});
    for (int i = 0; i < shards; ++i) {
      of_shards.back() = absl::StrCat(i, "/", shards);
      addresses[i] = Add(of_shards).address();
    }
    of_gateway.insert(of_gateway.end(), {"--shards", absl::StrJoin(addresses, ",")});
    return Add(of_gateway);
  }

  // Returns the exit code.
  int Stop(size_t member, int signal) { return members_[member].server->Signal(signal).exit_code; }

  void Resume(size_t member) {
    members_[member].server = std::make_unique<Server>(store_, members_[member].arguments);
  }

  // It never tries a call again.
  client::Client ClientOf(size_t member) const {
    return client::Client({.server = members_[member].server->address(), .retry_time = {}});
  }

  std::unique_ptr<Postgres> postgres_;
  std::vector<Member> members_;
};

}  // namespace demilog::testing
