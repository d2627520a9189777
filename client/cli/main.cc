#include <cstdlib>
#include <exception>
#include <map>
#include <memory>
#include <string>

#include "CLI/CLI.hpp"
#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "demilog/cli/commands.h"
#include "demilog/cli/output.h"
#include "demilog/core/sketch/labels.h"
#include "demilog/core/sketch/tally.h"
#include "demilog/core/util/text.h"
#include "demilog/proto/channel.h"

namespace demilog::cli {
namespace {

constexpr int kUsageError = 2;

std::string CheckName(const std::string& name) { return std::string(ValidateName(name).message()); }

std::string CheckFraction(const std::string& text) {
  double value = 0;
  if (absl::SimpleAtod(text, &value) && value >= 0 && value <= 1) return "";
  return absl::StrCat("it takes a fraction from 0 to 1, such as 0.95, not ", Quote(text));
}

std::string CheckMinCount(const std::string& text) {
  uint32_t count = 0;
  if (text == "auto" || (absl::SimpleAtoi(text, &count) && count >= 1 && count <= kMaxObservations))
    return "";
  return absl::StrCat("it takes auto or a number from 1 to ", kMaxObservations, ", not ",
                      Quote(text));
}

void AddConnectionOptions(CLI::App& app, client::Options& connection) {
  const auto add = [&](const char* flag, std::string& value, const char* type, const char* variable,
                       const char* help) {
    return app.add_option(flag, value, help)
        ->type_name(type)
        ->envname(variable)
        ->group("CONNECTION");
  };
  Credentials& credentials = connection.credentials;
  add("--server", connection.server, "HOST:PORT", "DEMILOG_SERVER", "The demilogd to use")
      ->capture_default_str();
  app.add_flag("--tls", credentials.tls, "Use TLS, trusting the system's authorities")
      ->envname("DEMILOG_TLS")
      ->group("CONNECTION");
  add("--tls-ca", credentials.tls_ca, "FILE", "DEMILOG_TLS_CA",
      "Use TLS, trusting these authorities");
  add("--tls-cert", credentials.tls_cert, "FILE", "DEMILOG_TLS_CERT",
      "Your certificate, for mutual TLS");
  add("--tls-key", credentials.tls_key, "FILE", "DEMILOG_TLS_KEY", "Its private key");
  add("--tls-server-name", credentials.tls_server_name, "NAME", "DEMILOG_TLS_SERVER_NAME",
      "The name in the server's certificate [its address's]");
  add("--token-file", credentials.token_file, "FILE", "DEMILOG_TOKEN_FILE",
      "Holds your token [that in DEMILOG_TOKEN]");
  // Not a flag, since other users can see a command line.
  if (const char* token = secure_getenv("DEMILOG_TOKEN")) credentials.token = token;
  const auto set_retry = [&connection](int seconds) {
    connection.retry_time = std::chrono::seconds(seconds);
    connection.waits_for_server = true;
  };
  app.add_option_function<int>(
         "--retry-seconds", set_retry,
         "How long to wait for an unavailable server [30, once it has answered]")
      ->check(CLI::Range(0, 86400))
      ->group("CONNECTION");
}

// Adds the arguments and flags of one command, each bound to its field of Options.
class Command {
 public:
  Command(CLI::App& app, Options& options) : app_(app), options_(options) {}

  Command& Collection(bool is_required = true) {
    app_.add_option("COLLECTION", options_.collection, "The collection's name")
        ->required(is_required)
        ->check(CheckName);
    return *this;
  }

  Command& Names() {
    app_.add_option("NAME", options_.names, "Stored sketches")->required()->check(CheckName);
    return *this;
  }

  Command& Inputs() {
    InputOptions& inputs = options_.inputs;
    app_.add_option("INPUT", inputs.paths, "FASTA, FASTQ or sketch files, folders, or -");
    Repeatable("--list", "FILE", inputs.lists, "A file that names more inputs, one on each line");
    app_.add_flag("--keep-going", inputs.keep_going, "After a bad input, go on with the rest");
    app_.option_defaults()->group("SKETCHING (a collection's parameters are used by default)");
    app_.add_option("--k", inputs.k, "K-mer length, 1 to 31 [25]");
    app_.add_option("--buckets", inputs.buckets, "A power of two, 256 to 65536 [2048]");
    app_.add_option("--exponent", inputs.exponent, "Exponent bits, 5 or 6 [5; cuddl: 6]");
    app_.add_option("--seed", inputs.seed, "The hash's seed [12345; cuddl: 42]");
    app_.add_option("--scheme", inputs.scheme, "Whose hash to use [bbtools]")
        ->check(CLI::IsMember({"bbtools", "cuddl"}));
    app_.add_option("--ambiguous", inputs.ambiguous,
                    "Skip k-mers with letters such as N, or read them as BBTools does")
        ->check(CLI::IsMember({"skip", "bbtools"}))
        ->capture_default_str();
    app_.add_option("--blacklist", inputs.blacklist, "A FASTA file of k-mers to leave out")
        ->type_name("FILE");
    app_.add_flag("--assume-blacklist", inputs.assume_blacklist,
                  "Take sketch files as made with the right blacklist, whatever they say");
    app_.add_option("--min-count", inputs.min_count,
                    "Leave out k-mers seen fewer times, such as errors in reads")
        ->type_name("N|auto")
        ->check(CheckMinCount)
        ->capture_default_str();
    CLI::Option* per_record = app_.add_flag("--per-record", inputs.per_record,
                                            "A sketch for each record, named by its header");
    app_.add_option("--name", inputs.sample_name, "One sketch of all the inputs, with this name")
        ->check(CheckName)
        ->excludes(per_record);
    app_.option_defaults()->group("OPTIONS");
    return *this;
  }

  Command& OutputFile() {
    app_.add_option("-o,--output", options_.output,
                    "Where to write; .gz compresses [standard output]")
        ->type_name("FILE");
    return *this;
  }

  Command& MinMatches() {
    app_.add_option("--min-matches", options_.min_matches,
                    "Fewest equal registers that give an ANI [more than chance gives]");
    return *this;
  }

  Command& Thresholds() {
    app_.add_option("--min-ani", options_.min_ani, "Lowest ANI, such as 0.95")
        ->check(CheckFraction);
    return MinMatches();
  }

  Command& Where() {
    Repeatable(
        "--where", "KEY=VALUE", options_.where,
        "Only sketches with this label. KEY!=VALUE excludes; repeating a key allows either value");
    return *this;
  }

  Command& Table(bool may_be_matrix = false) {
    std::vector<std::string> formats = {"tsv", "csv", "jsonl"};
    if (may_be_matrix) formats.insert(formats.end(), {"phylip", "html"});
    app_.add_option("--format", options_.table.format,
                    "[tsv; on a terminal, the main columns aligned]")
        ->check(CLI::IsMember(formats));
    Repeatable("--columns", "NAME,...", options_.table.columns, "The columns to print, in order")
        ->delimiter(',');
    return *this;
  }

  Command& Show() {
    Repeatable("--show", "KEY", options_.table.show, "A label to print as a column")
        ->check(CheckName);
    return *this;
  }

  Command& Labels() {
    Repeatable("--label", "KEY=VALUE", options_.labels, "A label to give each sketch");
    return *this;
  }

  Command& Stored(const std::string& help) {
    Repeatable("--stored", "NAME", options_.names, help)->check(CheckName);
    return *this;
  }

  // Takes one value each time, so that it does not swallow the inputs after it.
  CLI::Option* Repeatable(const std::string& flag, const std::string& type,
                          std::vector<std::string>& values, const std::string& help) {
    return app_.add_option(flag, values, help)->type_name(type)->allow_extra_args(false);
  }

  CLI::App* operator->() { return &app_; }

 private:
  CLI::App& app_;
  Options& options_;
};

using Runners = std::map<const CLI::App*, absl::Status (*)(const Options&)>;

Runners AddCommands(CLI::App& app, Options& options) {
  Runners runners;
  const auto command = [&](const char* name, auto run, const char* summary, const char* example) {
    CLI::App* sub = app.add_subcommand(name, summary);
    sub->footer(absl::StrCat("Example:\n  demilog ", name, example));
    runners[sub] = run;
    return Command(*sub, options);
  };
  command("sketch", Sketch, "Write sketches as BBTools TSV; needs no server",
          " genomes/ -o sketches.tsv")
      .Inputs()
      .OutputFile();
  command("dist", Dist, "Compare all pairs of the inputs; needs no server",
          " genomes/ --format phylip > genomes.phy")
      .Inputs()
      .Thresholds()
      .Table(/*may_be_matrix=*/true)
      .Show();
  Command add = command("add", Add, "Store sketches, making the collection if need be",
                        " refs genomes/ --labels metadata.csv");
  add.Collection().Inputs().Labels();
  add->add_option("--labels", options.label_table,
                  "A TSV or CSV table: a name column, and a column for each label")
      ->type_name("FILE");
  add->add_flag("--replace", options.replace, "Replace stored sketches that have the same names");
  Command search =
      command("search", Search, "Find each input's best hits", " refs isolate.fa --top 5");
  search.Collection().Inputs().Thresholds().Where().Stored("A stored sketch to use as a query");
  search.Table().Show();
  search->add_flag("--exclude-self", options.exclude_self,
                   "Keep a stored query out of its own hits");
  search->add_option("--top", options.top, "Most hits for each query [10; with --gather, all]")
      ->check(CLI::Range(1, 10'000));
  search->add_option("--rank", options.rank, "What orders the hits")
      ->check(CLI::IsMember({"score", "ani", "equal", "jaccard", "containment", "ref_containment"}))
      ->capture_default_str();
  search
      ->add_flag("--gather", options.gather,
                 "Name the members of a mixed sample, and not their relatives")
      ->excludes("--rank", "--stored");
  command("compare", Compare, "Compare every input with every stored sketch", " refs isolate.fa")
      .Collection()
      .Inputs()
      .MinMatches()
      .Table()
      .Show();
  command("pairs", Pairs, "List each related pair of a collection once, or give its matrix",
          " refs --min-ani 0.95")
      .Collection()
      .Thresholds()
      .Where()
      .Table(/*may_be_matrix=*/true)
      .Show();
  Command cluster = command("cluster", Cluster, "Dereplicate: give each sketch a representative",
                            " refs --min-ani 0.99 --prefer quality");
  cluster.Collection().Thresholds().Where().Table().Show();
  cluster->preparse_callback([&options](size_t /*arguments*/) { options.min_ani = 0.95; });
  cluster->get_option("--min-ani")
      ->description("Lowest ANI of a member with its representative [0.95]");
  cluster
      ->add_option("--min-size-ratio", options.min_size_ratio,
                   "Lowest ratio of the smaller's size to the larger's")
      ->check(CheckFraction)
      ->capture_default_str();
  cluster
      ->add_option("--prefer", options.prefer,
                   "Prefer representatives by this numeric label, and only then by size")
      ->type_name("KEY")
      ->check(CheckName);
  command("list", List, "List the collections, or one's sketches", " refs --where source=lab")
      .Collection(/*is_required=*/false)
      .Where()
      .Table()
      .Show();
  command("export", Export, "Write a collection as BBTools TSV", " refs -o refs.tsv.gz")
      .Collection()
      .Where()
      .OutputFile();
  command("label", Label, "Change the labels of stored sketches", " refs isolate --label host=bee")
      .Collection()
      .Names()
      .Labels()
      .Repeatable("--unset", "KEY", options.unset_labels, "A label to remove")
      ->check(CheckName);

  Command merge = command("merge", Merge, "Merge inputs or stored sketches into a stored sketch",
                          " refs isolate plasmid.fa");
  merge.Collection()
      ->add_option("NAME", options.name, "The sketch to add to, or make")
      ->required()
      ->check(CheckName);
  merge.Inputs().Stored("A stored sketch to merge in");

  command("remove", Remove, "Delete sketches", " refs isolate").Collection().Names();
  command("drop", Drop, "Delete a collection and all its sketches", " refs").Collection();
  command("status", ShowStatus, "Describe the server; fails unless it is ready", "").Table();
  return runners;
}

// Lists the commands before the flags, since they are what a new user looks for.
class CommandsFirst final : public CLI::Formatter {
 public:
  std::string make_positionals(const CLI::App* app) const override {
    return Formatter::make_positionals(app) +
           Formatter::make_subcommands(app, CLI::AppFormatMode::Normal);
  }
  std::string make_subcommands(const CLI::App* /*app*/,
                               CLI::AppFormatMode /*mode*/) const override {
    return "";
  }
};

int Main(int argc, char** argv) {
  KeepTlsUntilExit();
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);  // gRPC's errors come as statuses.

  Options options;
  CLI::App app("Sketches genomes, and finds the closest in a demilogd's collections.", "demilog");
  app.formatter(std::make_shared<CommandsFirst>());
  app.set_version_flag("--version", "demilog " DEMILOG_VERSION);
  AddConnectionOptions(app, options.connection);
  app.footer("Example:\n  demilog add refs genomes/ && demilog search refs isolate.fa");
  app.fallthrough();
  app.require_subcommand(0, 1);
  const Runners runners = AddCommands(app, options);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& done) {
    return app.exit(done);
  } catch (const CLI::ParseError& error) {
    Tell(absl::StrCat("error: ", error.what(), "; see --help"));
    return kUsageError;
  }
  if (app.get_subcommands().empty()) {
    std::fputs(app.help().c_str(), stderr);
    return kUsageError;
  }
  const absl::Status status = runners.at(app.get_subcommands().front())(options);
  if (!status.ok()) Tell(absl::StrCat("error: ", status.message()));
  return status.ok() ? 0 : 1;
}

}  // namespace
}  // namespace demilog::cli

int main(int argc, char** argv) try {
  return demilog::cli::Main(argc, argv);
} catch (const std::exception& error) {
  demilog::cli::Tell(absl::StrCat("error: ", error.what()));
  return 1;
}
