#pragma once

#include <functional>
#include <memory>

#include "demilog/core/engine/engine.h"

namespace demilog::server {

// Lets a test put something between the server and its engine.
using WrapEngine = std::function<std::unique_ptr<Engine>(std::unique_ptr<Engine>)>;

// All of demilogd. Serves until SIGINT or SIGTERM, or until the server can no longer be trusted,
// and returns the exit status. Call it before any thread has been started, since it blocks those
// signals.
int RunDaemon(int argc, char** argv, const WrapEngine& wrap_engine = std::identity());

}  // namespace demilog::server
