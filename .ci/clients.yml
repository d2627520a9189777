# Stock clients, which know the API only by reflection.
name: demilog-clients
channels:
  - conda-forge
  - nodefaults
dependencies:
  - grpcurl=1.9.3
