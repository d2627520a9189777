// Built by the plain host compiler.
#include "gtest/gtest.h"
#include "tests/core/numeric/cases.h"

namespace demilog::testing {
namespace {

#define DEMILOG_HOST_TEST(Name, Case) \
  TEST(NumericOnHost, Name) { EXPECT_EQ(Case::Run(1), 0) << "is the line in cases.h"; }
DEMILOG_FOR_EACH_CASE(DEMILOG_HOST_TEST)

}  // namespace
}  // namespace demilog::testing
