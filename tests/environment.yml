# The servers that the tests start. HAProxy comes from the system, or else from its package archive.
name: demilog-services
channels:
  - conda-forge
  - nodefaults
dependencies:
  - postgresql=18.6
