#include "demilog/server/daemon.h"

int main(int argc, char** argv) { return demilog::server::RunDaemon(argc, argv); }
