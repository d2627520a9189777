# The servers that the tests start. HAProxy and quicktree come from the system, or its packages.
name: demilog-services
channels:
  - conda-forge
  - nodefaults
dependencies:
  - postgresql=18.6
