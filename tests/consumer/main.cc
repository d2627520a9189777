#include <iostream>

#include "demilog/client/client.h"
#include "demilog/core/engine/engine.h"
#include "demilog/core/numeric/minifloat.h"
#include "demilog/core/numeric/tuple.h"
#include "demilog/core/numeric/vector_math.h"

// Takes the address of a server.
int main(int /*argc*/, char** argv) {
  namespace numeric = demilog::numeric;
  const auto halves =
      numeric::generate_tuple<3>([](auto code) { return numeric::fp4_e2m1::decode(code); });
  const auto [x, y, z] = numeric::tuple_reverse(halves);
  const float3 vector = float3{x, y, z} * 4 + 1;
  std::cout << numeric::dot(vector, vector) << "\n";

  const auto engine = demilog::CreateEngine("cpu");
  std::cout << (engine.ok() ? (*engine)->traits().device : "no engine") << "\n";
  const auto status = demilog::client::Client({argv[1]}).GetStatus();
  std::cout << (status.ok() && status->ready() ? "ready" : "not ready") << "\n";
}
