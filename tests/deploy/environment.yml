# What .ci/deploy checks the chart, the Compose file and the monitoring with.
name: demilog-deploy
channels:
  - conda-forge
  - nodefaults
dependencies:
  - docker-compose=5.5.1
  - etcd=3.4.16
  - kubernetes-client=1.34.3
  - kubernetes-helm=4.2.0
  - kubernetes-server=1.34.3
  - openssl=3.6.5
  - pytest=9.1.1
  - python=3.13
  - pyyaml=6.0.3
  - ruff=0.16.9
