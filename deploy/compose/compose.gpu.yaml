# Add this file to compose.yaml, and both replicas share the first GPU.
x-gpu: &gpu
  deploy:
    resources:
      reservations:
        devices:
          - {driver: nvidia, count: 1, capabilities: [gpu]}

services:
  replica-1: *gpu
  replica-2: *gpu
