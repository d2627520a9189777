#include <filesystem>

#include "absl/status/status_macros.h"
#include "demilog/cli/commands.h"
#include "demilog/cli/output.h"
#include "demilog/cli/requests.h"
#include "demilog/core/util/text.h"

namespace demilog::cli {
namespace {

// Writes the header with the first record, so that a command which fails at once writes nothing.
class SketchFileWriter {
 public:
  SketchFileWriter(Output& output, const SketchFileHeader& header)
      : output_(output), parameters_(header.parameters) {
    AppendSketchFileHeader(header, text_);
  }

  absl::Status Write(const NamedSketch& sketch) {
    AppendSketchRecord(sketch, records_++, parameters_, text_);
    return output_.Write(std::exchange(text_, {}));
  }

  uint64_t records() const { return records_; }

  absl::Status Close() {
    ABSL_RETURN_IF_ERROR(output_.Write(text_));
    return output_.Close();
  }

 private:
  Output& output_;
  Parameters parameters_;
  std::string text_;
  uint64_t records_ = 0;
};

}  // namespace

absl::Status Sketch(const Options& options) {
  ABSL_ASSIGN_OR_RETURN(const std::unique_ptr<Inputs> inputs, InputsForNew("the output", options));
  ABSL_ASSIGN_OR_RETURN(const std::unique_ptr<Output> output, Output::Open(options.output));
  SketchFileWriter writer(
      *output, {inputs->target().sketching.parameters,
                ToPlainText(std::filesystem::path(options.inputs.blacklist).filename().native())});
  for (std::vector<InputSketch> batch; !(batch = inputs->NextBatch(1)).empty();) {
    ABSL_RETURN_IF_ERROR(writer.Write(batch.front()));
  }
  if (!inputs->has_stopped() && writer.records() > 0) ABSL_RETURN_IF_ERROR(writer.Close());
  return inputs->Finish();
}

absl::Status Export(const Options& options) {
  const client::Client client(options.connection);
  ABSL_ASSIGN_OR_RETURN(const RemoteCollection collection, Describe(client, options));
  ABSL_ASSIGN_OR_RETURN(const std::unique_ptr<Output> output, Output::Open(options.output));
  SketchFileWriter writer(*output, {collection.parameters});
  ABSL_RETURN_IF_ERROR(ForEachSketch(client, options, collection.revision, Detail::kRegisters,
                                     [&](const v1::StoredSketch& stored) {
                                       const RegistersView registers =
                                           AsRegisters(stored.sketch().registers());
                                       return writer.Write({stored.info().name(),
                                                            FromProto(stored.info().labels()),
                                                            {registers.begin(), registers.end()}});
                                     }));
  return writer.Close();
}

}  // namespace demilog::cli
