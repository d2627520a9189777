#pragma once

#include <memory>

#include "demilog/server/rpc/frontend.h"
#include "grpcpp/impl/service_type.h"

namespace demilog::server {

// demilog.v1.DemilogService.
std::unique_ptr<grpc::Service> MakeService(Frontend& frontend);

}  // namespace demilog::server
