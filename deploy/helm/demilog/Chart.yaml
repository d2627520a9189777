apiVersion: v2
name: demilog
description: Keeps genome sketches in GPU memory and answers searches over gRPC
type: application
version: 0.1.0
appVersion: 0.1.0
# For the preStop hook's sleep action.
kubeVersion: ">=1.30.0-0"
